// How datatypes and their sizes reach the user.
#pragma once

#include <utility>

#include "libmpi/abi/abi.hpp"
#include "libmpi/datatype/definition.hpp"

namespace mpid::bindings {

// For the sizes that the standard wants reported as MPI_UNDEFINED where they do not fit.
template <class T>
void store_or_undefined(T* out, Count value, const char* name) {
  store(out, std::in_range<T>(value) ? value : MPI_UNDEFINED, name);
}

// A predefined type's own handle; for a derived one, that of a new type which the user must free.
inline MPI_Datatype handle_to_copy_of(const datatype::Datatype& type) {
  return type.predefined() != nullptr ? handle_of<MPI_Datatype>(type)
                                      : new_handle<MPI_Datatype>(*datatype::copy_of(type));
}

// A datatype handle that lasts for one callback. The user may have freed their own while the operation was under way.
class TemporaryTypeHandle {
 public:
  explicit TemporaryTypeHandle(const datatype::Datatype& type)
      : type_(const_cast<datatype::Datatype&>(type)), handle_(new_handle<MPI_Datatype>(type_)) {}
  TemporaryTypeHandle(const TemporaryTypeHandle&) = delete;
  ~TemporaryTypeHandle() { handles.withdraw(type_); }

  MPI_Datatype handle() const { return handle_; }

 private:
  datatype::Datatype& type_;
  MPI_Datatype handle_;
};

}  // namespace mpid::bindings

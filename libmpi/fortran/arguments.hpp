// Converters from a Fortran argument to the C function's. Those that are classes are made as temporaries in the call,
// and write their results back when it has ended. LOGICAL, the numbers and statuses need none: they are as in C.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>

#include "libmpi/abi/fortran_support.hpp"
#include "libmpi/fortran/scratch.hpp"
#include "libmpi/fortran/sentinels.hpp"

// Gives a function of this file a second name, which a profiling library may take over.
#define ALIAS(name, target) [[gnu::weak, gnu::alias(#target)]] decltype(target) name

namespace mpid::fortran {

// The scope of a procedure. It tells a watched job where the program has called it.
class Caller {
 public:
  [[gnu::always_inline]] explicit Caller(const void* return_address) : outer_(MPIX_Fortran_caller) {
    if (outer_ == nullptr) MPIX_Fortran_caller = return_address;
  }
  Caller(const Caller&) = delete;
  [[gnu::always_inline]] ~Caller() { MPIX_Fortran_caller = outer_; }

 private:
  const void* outer_;
};

// mpi_f08 lets the user leave ierror out.
inline void finish(MPI_Fint* ierror, int code) {
  if (ierror != nullptr) *ierror = code;
}

template <auto to_c_function, auto to_fortran_function>
struct Kind {
  static constexpr auto to_c = to_c_function;
  static constexpr auto to_fortran = to_fortran_function;
  using Type = decltype(to_c(0));
};

using Comm = Kind<PMPI_Comm_f2c, PMPI_Comm_c2f>;
using Datatype = Kind<PMPI_Type_f2c, PMPI_Type_c2f>;
using Errhandler = Kind<PMPI_Errhandler_f2c, PMPI_Errhandler_c2f>;
using File = Kind<PMPI_File_f2c, PMPI_File_c2f>;
using Group = Kind<PMPI_Group_f2c, PMPI_Group_c2f>;
using Info = Kind<PMPI_Info_f2c, PMPI_Info_c2f>;
using Message = Kind<PMPI_Message_f2c, PMPI_Message_c2f>;
using Op = Kind<PMPI_Op_f2c, PMPI_Op_c2f>;
using Request = Kind<PMPI_Request_f2c, PMPI_Request_c2f>;
using Session = Kind<PMPI_Session_f2c, PMPI_Session_c2f>;
using Win = Kind<PMPI_Win_f2c, PMPI_Win_c2f>;

// An in-out handle. It is written back only if it has changed, because the user may pass a constant such as
// MPI_REQUEST_NULL.
template <class Kind>
class Handle {
 public:
  explicit Handle(MPI_Fint* handle) : handle_(handle), converted_(Kind::to_c(*handle)), before_(converted_) {}
  Handle(const Handle&) = delete;
  ~Handle() {
    if (converted_ != before_) *handle_ = Kind::to_fortran(converted_);
  }
  operator typename Kind::Type *() { return &converted_; }

 private:
  MPI_Fint* handle_;
  typename Kind::Type converted_;
  typename Kind::Type before_;
};

template <class Kind>
class InputHandles {
 public:
  InputHandles(const MPI_Fint* handles, MPI_Count count) : count_(std::max<MPI_Count>(count, 0)), converted_(count_) {
    std::transform(handles, handles + count_, converted_.data(), Kind::to_c);
  }
  operator typename Kind::Type *() const { return converted_.data(); }

 protected:
  std::size_t count_;
  Scratch<typename Kind::Type> converted_;
};

template <class Kind>
class Handles : public InputHandles<Kind> {
 public:
  Handles(MPI_Fint* handles, MPI_Count count) : InputHandles<Kind>(handles, count), handles_(handles) {}
  ~Handles() {
    std::transform(this->converted_.data(), this->converted_.data() + this->count_, handles_, Kind::to_fortran);
  }

 private:
  MPI_Fint* handles_;
};

// A resulting array index, which Fortran counts from 1.
class Index {
 public:
  explicit Index(int* index) : index_(index) { *index = MPI_UNDEFINED; }
  Index(const Index&) = delete;
  ~Index() {
    if (*index_ != MPI_UNDEFINED) ++*index_;
  }
  operator int*() const { return index_; }

 private:
  int* index_;
};

class Indices {
 public:
  Indices(int* indices, int* count) : indices_(indices), count_(count) { *count = 0; }
  Indices(const Indices&) = delete;
  ~Indices() {
    for (int position = 0; position < *count_; ++position) ++indices_[position];
  }
  operator int*() const { return indices_; }

 private:
  int* indices_;
  int* count_;
};

inline void* address_of(void* address) {
  const void* original = original_of(address);
  if (is_sentinel(original, &Sentinels::in_place)) return MPI_IN_PLACE;
  if (is_sentinel(original, &Sentinels::bottom)) return MPI_BOTTOM;
  return is_sentinel(original, &Sentinels::buffer_automatic) ? MPI_BUFFER_AUTOMATIC : address;
}

template <class Status>
Status* status_of(Status* status) {
  const void* address = original_of(status);
  const bool ignored =
      is_sentinel(address, &Sentinels::status_ignore) || is_sentinel(address, &Sentinels::statuses_ignore);
  return ignored ? reinterpret_cast<Status*>(MPI_STATUS_IGNORE) : status;
}

int* edge_weights(int* weights);
int* error_codes(int* codes);
MPIX_Procedure* procedure_of(MPIX_Procedure* subroutine);

// Outside mpi_f08, the calls that detach a buffer do not return its address.
void* unwanted_address(void* argument);

// The lengths of arrays that no argument states. They are 0 for an invalid communicator.

struct NeighborCounts {
  int sources = 0;
  int destinations = 0;
};

NeighborCounts neighbor_counts(MPI_Fint comm);
int peer_count(MPI_Fint comm, const void* buffer);  // 0 for MPI_IN_PLACE
int at_root(int count, int root, MPI_Fint comm);

}  // namespace mpid::fortran

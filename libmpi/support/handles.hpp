// The one table of the objects that the user has handles to. Each ABI turns an index into its own kind of handle.
#pragma once

#include <cstdint>

#include "libmpi/support/object.hpp"

namespace mpid::inline support {

class HandleTable {
 public:
  static constexpr HandleIndex first_user_index = 4096;  // the standard ABI reserves those below
  static constexpr HandleIndex max_index = (1 << 26) - 1;

  // Null if the index is free, or holds another kind of object.
  Object* find(ObjectKind kind, std::uintptr_t index) const {
    Object* object = index < size_ ? slots_[index] : nullptr;
    return object != nullptr && object->kind() == kind ? object : nullptr;
  }
  template <class T>
  T* find(std::uintptr_t index) const {
    return static_cast<T*>(find(T::object_kind, index));
  }

  Object* at(HandleIndex index) const { return index < size_ ? slots_[index] : nullptr; }

  // Gives the user one more reference. An object keeps its index for as long as the user has any.
  HandleIndex publish(Object& object) {
    if (object.handle_ == 0) {
      if (free_count_ == 0) grow();
      object.handle_ = free_[--free_count_];
      slots_[object.handle_] = &object;
      object.retain();
    }
    ++object.user_references_;
    return object.handle_;
  }

  // Takes one of the user's references back, which may delete the object. A predefined one stays.
  void withdraw(Object& object) {
    if (object.handle_ < first_user_index || --object.user_references_ > 0) return;
    slots_[object.handle_] = nullptr;
    free_[free_count_++] = std::exchange(object.handle_, 0);
    object.release();
  }

  void predefine(HandleIndex index, Object& object);
  void undefine(HandleIndex index);

 private:
  void grow();

  Object** slots_ = nullptr;
  HandleIndex* free_ = nullptr;
  HandleIndex size_ = 0;
  HandleIndex free_count_ = 0;
};

inline bool is_predefined(const Object& object) {
  return object.handle() != 0 && object.handle() < HandleTable::first_user_index;
}

// Never destroyed: exit hooks may still call MPI.
inline constinit HandleTable handles;

}  // namespace mpid::inline support

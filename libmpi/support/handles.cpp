#include "libmpi/support/handles.hpp"

#include <algorithm>
#include <cstdlib>

#include "libmpi/support/error.hpp"

namespace mpid::inline support {
namespace {

constexpr HandleIndex first_user_slots = 128;

// Untouched pages of it cost nothing. A copy would touch them all, so it has room for the first handles of the user.
Object* first_slots[HandleTable::first_user_index + first_user_slots];

}  // namespace

void HandleTable::predefine(HandleIndex index, Object& object) {
  if (slots_ == nullptr) {
    slots_ = first_slots;
    size_ = first_user_index;
  }
  object.retain();
  object.handle_ = index;
  slots_[index] = &object;
}

void HandleTable::undefine(HandleIndex index) {
  Object* object = std::exchange(slots_[index], nullptr);
  if (object == nullptr) return;
  object->handle_ = 0;
  object->release();
}

void HandleTable::grow() {
  const HandleIndex old_size = std::max(size_, first_user_index);
  if (old_size > max_index) fail(ErrorCode::no_mem, "all {} handles are in use: free some", max_index);
  const HandleIndex added = std::min(std::max(old_size - first_user_index, first_user_slots), max_index + 1 - old_size);
  const HandleIndex size = old_size + added;

  delete[] std::exchange(free_, new HandleIndex[size - first_user_index]);
  if (size > std::size(first_slots) || slots_ == nullptr) {
    auto** slots = new Object*[size]();
    std::copy_n(slots_, size_, slots);
    if (slots_ != first_slots) delete[] slots_;
    slots_ = slots;
  }
  size_ = size;
  for (HandleIndex index = size; index > old_size;) free_[free_count_++] = --index;
}

}  // namespace mpid::inline support

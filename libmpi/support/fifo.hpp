#pragma once

#include <cstddef>
#include <vector>

#include "libmpi/support/assertion.hpp"

namespace mpid::inline support {

// A queue of small values. Unlike std::deque, it allocates nothing until it is used, and nothing in a steady state.
template <class T>
class Fifo {
 public:
  bool empty() const { return items_.empty(); }
  T& front() {
    MPID_ASSERT(!empty());
    return items_[first_];
  }

  void push_back(const T& item) { items_.push_back(item); }
  void pop_front() {
    MPID_ASSERT(!empty());
    if (2 * ++first_ < items_.size()) return;
    items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(first_));
    first_ = 0;
  }

 private:
  std::vector<T> items_;
  std::size_t first_ = 0;
};

}  // namespace mpid::inline support

#pragma once

#include "libmpi/support/assertion.hpp"

namespace mpid::inline support {

template <class T>
struct Link {
  T* next = nullptr;  // null while in no list
  T* previous = nullptr;

  bool is_linked() const { return next != nullptr; }
};

// A queue of items that carry their own links, and that it does not own. It is one pointer, and empty when that is
// null, so large tables of lists cost no memory until they are used.
template <class T, Link<T> T::* link>
class List {
 public:
  bool empty() const { return first_ == nullptr; }
  T* first() const { return first_; }
  T* after(const T& item) const { return (item.*link).next == first_ ? nullptr : (item.*link).next; }

  void push_back(T& item) {
    MPID_ASSERT(!(item.*link).is_linked());
    if (first_ == nullptr) {
      item.*link = {&item, &item};
      first_ = &item;
      return;
    }
    T* last = (first_->*link).previous;
    item.*link = {first_, last};
    (last->*link).next = &item;
    (first_->*link).previous = &item;
  }

  void remove(T& item) {
    const Link<T> around = item.*link;
    MPID_ASSERT(around.is_linked() && !empty());
    (around.previous->*link).next = around.next;
    (around.next->*link).previous = around.previous;
    if (first_ == &item) first_ = around.next == &item ? nullptr : around.next;
    item.*link = {};
  }

  template <class Predicate>
  T* find(const Predicate& wanted) const {
    for (T* item = first_; item != nullptr; item = after(*item)) {
      if (wanted(*item)) return item;
    }
    return nullptr;
  }

 private:
  T* first_ = nullptr;
};

}  // namespace mpid::inline support

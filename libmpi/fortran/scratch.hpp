#pragma once

#include <cstddef>
#include <cstdlib>

namespace mpid::fortran {

void* allocate(std::size_t count, std::size_t item_bytes);  // ends the job if there is no memory

// An array that lives for one call. The Fortran libraries do without the C++ library, which would slow their loading.
template <class T, std::size_t inline_count = 32>
class Scratch {
 public:
  explicit Scratch(std::size_t count)
      : items_(count <= inline_count ? inline_ : static_cast<T*>(allocate(count, sizeof(T)))) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (items_ != inline_) std::free(items_);
  }

  T* data() const { return items_; }
  T& operator[](std::size_t index) const { return items_[index]; }

 private:
  T* items_;
  T inline_[inline_count];
};

}  // namespace mpid::fortran

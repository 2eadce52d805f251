#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "libmpi/support/cpu.hpp"

namespace mpid::coll {

// Memory that lasts as long as one collective. A small one needs no allocation.
class Scratch {
 public:
  static constexpr std::size_t alignment = cache_line_bytes;

  static constexpr std::size_t aligned(std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; }

  std::byte* take(std::size_t bytes) {
    if (bytes > inline_.size() - inline_used_) return take_from_heap(bytes);
    return inline_.data() + std::exchange(inline_used_, inline_used_ + aligned(bytes));
  }

  // The array is not initialised.
  template <class T>
  T* take_array(std::size_t count) {
    return reinterpret_cast<T*>(take(count * sizeof(T)));
  }

  template <class T, class... Args>
  T& make(Args... args) {
    static_assert(std::is_trivially_destructible_v<T>);
    return *new (take(sizeof(T))) T(args...);
  }

  void clear() {
    inline_used_ = 0;
    heap_.clear();
  }

 private:
  std::byte* take_from_heap(std::size_t bytes) {
    std::size_t room = bytes + alignment;
    void* start = heap_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(room)).get();
    return static_cast<std::byte*>(std::align(alignment, bytes, start, room));
  }

  std::size_t inline_used_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> heap_;
  alignas(alignment) std::array<std::byte, 4096> inline_;
};

}  // namespace mpid::coll

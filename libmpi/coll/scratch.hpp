#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "libmpi/memory/block.hpp"
#include "libmpi/support/buffer.hpp"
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

  // On that GPU, unless there is none or it has no memory left.
  std::byte* take(std::size_t bytes, memory::Gpu* gpu) { return gpu != nullptr ? take_from(*gpu, bytes) : take(bytes); }
  Buffer take_near(const Buffer& data, std::size_t bytes);  // on the GPU of `data`, if possible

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
    on_gpus_.clear();
  }

 private:
  std::byte* take_from_heap(std::size_t bytes) {
    std::size_t room = bytes + alignment;
    void* start = heap_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(room)).get();
    return static_cast<std::byte*>(std::align(alignment, bytes, start, room));
  }

  std::byte* take_from(memory::Gpu& gpu, std::size_t bytes);

  std::size_t inline_used_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> heap_;
  std::vector<memory::Block> on_gpus_;
  alignas(alignment) std::array<std::byte, 4096> inline_;
};

}  // namespace mpid::coll

#pragma once

#include <cstddef>
#include <new>

namespace mpid::inline support {

// A base for the final class T, whose objects come and go with every message. The engine lock guards the pool.
template <class T>
class Pooled {
 public:
  static void* operator new(std::size_t bytes) {
    if (spare == nullptr) return ::operator new(bytes);
    --spare_count;
    Spare* block = spare;
    spare = block->next;
    return block;
  }

  static void operator delete(void* memory) {
    if (spare_count == max_spare) return ::operator delete(memory);
    ++spare_count;
    spare = ::new (memory) Spare{spare};
  }

 private:
  Pooled() = default;
  friend T;

  struct Spare {
    Spare* next;
  };
  static constexpr std::size_t max_spare = 1024;
  static inline Spare* spare = nullptr;
  static inline std::size_t spare_count = 0;
};

}  // namespace mpid::inline support

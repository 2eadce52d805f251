// Temporary memory that a GPU can address. Allocating it is slow, and freeing it waits for the program's kernels, so it
// is kept for the next use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace mpid::memory {

class Gpu;

// One on the device may be given up while its Gpu's stream still works on it. A pinned one may not.
class Block {
 public:
  enum class Place : std::uint8_t { device, pinned };
  struct Memory {
    Place place{};
    std::byte* start = nullptr;
    std::uint64_t bytes = 0;
    std::uint64_t id = 0;  // of its Allocation
  };

  Block() = default;
  Block(Gpu& gpu, const Memory& memory) : gpu_(&gpu), memory_(memory) {}
  Block(Block&& other) noexcept : gpu_(std::exchange(other.gpu_, nullptr)), memory_(other.memory_) {}
  Block& operator=(Block other) noexcept {
    std::swap(gpu_, other.gpu_);
    std::swap(memory_, other.memory_);
    return *this;
  }
  ~Block() {
    if (gpu_ != nullptr) give_back();
  }

  Gpu* gpu() const { return gpu_; }  // null for no block
  std::byte* start() const { return memory_.start; }

 private:
  void give_back() noexcept;

  Gpu* gpu_ = nullptr;
  Memory memory_;
};

class SpareBlocks {
 public:
  static std::uint64_t size_for(std::uint64_t bytes);  // of a block: there are few sizes, so that one fits again

  std::optional<Block::Memory> take(std::uint64_t block_bytes);
  void add(const Block::Memory& memory);
  std::optional<Block::Memory> take_oldest_beyond(std::uint64_t limit_bytes);

 private:
  std::vector<Block::Memory> blocks_;  // the oldest first
  std::uint64_t bytes_ = 0;
};

}  // namespace mpid::memory

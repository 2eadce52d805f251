#include "libmpi/memory/block.hpp"

#include <algorithm>
#include <bit>

#include "libmpi/memory/gpu.hpp"

namespace mpid::memory {

void Block::give_back() noexcept { gpu_->take_back(memory_); }

std::uint64_t SpareBlocks::size_for(std::uint64_t bytes) {
  const std::uint64_t step = std::max<std::uint64_t>(std::bit_floor(bytes) / 4, 4096);
  return (std::max<std::uint64_t>(bytes, 1) + step - 1) / step * step;
}

std::optional<Block::Memory> SpareBlocks::take(std::uint64_t block_bytes) {
  const auto found = std::ranges::find(blocks_.rbegin(), blocks_.rend(), block_bytes, &Block::Memory::bytes);
  if (found == blocks_.rend()) return {};
  const Block::Memory memory = *found;
  blocks_.erase(std::next(found).base());
  bytes_ -= memory.bytes;
  return memory;
}

void SpareBlocks::add(const Block::Memory& memory) {
  blocks_.push_back(memory);
  bytes_ += memory.bytes;
}

std::optional<Block::Memory> SpareBlocks::take_oldest_beyond(std::uint64_t limit_bytes) {
  if (bytes_ <= limit_bytes) return {};
  const Block::Memory memory = blocks_.front();
  blocks_.erase(blocks_.begin());
  bytes_ -= memory.bytes;
  return memory;
}

}  // namespace mpid::memory

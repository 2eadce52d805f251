// Our own registered buffers. All peers share them, so they do not grow with their number.
#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/support/mapping.hpp"
#include "libmpi/transport/channel.hpp"
#include "libmpi/transport/verbs/library.hpp"

namespace mpid::transport::verbs {

inline constexpr std::uint32_t piece_bytes = 8 << 10;                         // of payload, in one buffer
inline constexpr std::uint32_t buffer_bytes = piece_bytes + piece_alignment;  // a header fits too

struct PinnedBuffer {
  std::byte* start = nullptr;
  std::uint32_t key = 0;
};

// Contiguous buffers, under one registration.
class BufferBlock {
 public:
  static Result<BufferBlock> create(ibv_pd* domain, std::uint32_t count);

  PinnedBuffer operator[](std::size_t index) const { return {memory_.start() + index * buffer_bytes, region_->lkey}; }

 private:
  Mapping memory_;
  Owned<ibv_mr> region_;
};

// The buffers of what we send. It grows only while much is under way at once, and never shrinks.
class BufferPool {
 public:
  static constexpr std::uint32_t block_buffers = 128;
  static constexpr std::size_t max_blocks = 16;

  Result<void> grow(ibv_pd* domain);
  bool has_begun() const { return !blocks_.empty(); }
  bool may_grow() const { return !is_stunted_ && blocks_.size() < max_blocks; }

  bool empty() const { return free_.empty(); }
  bool is_half_empty() const { return 2 * free_.size() <= blocks_.size() * block_buffers; }
  PinnedBuffer take();
  void give_back(PinnedBuffer buffer) { free_.push_back(buffer); }

 private:
  std::vector<BufferBlock> blocks_;
  std::vector<PinnedBuffer> free_;
  bool is_stunted_ = false;
};

}  // namespace mpid::transport::verbs

#include "libmpi/memory/staging.hpp"

#include <algorithm>

#include "libmpi/memory/gpu.hpp"
#include "libmpi/memory/gpu_layout.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::memory {

Staging::Staging(const Buffer& data, std::uint64_t bytes) : gpu_(gpu_of(data)), data_(data), bytes_(bytes) {}

// A transfer that ends early may have a copy under way.
Staging::~Staging() { gpu_.finish_quietly(); }

std::span<std::byte> Staging::other_block(std::uint64_t bytes) {
  std::swap(blocks_[0], blocks_[1]);
  if (blocks_[0].gpu() == nullptr)
    blocks_[0] = gpu_.take(Block::Place::pinned, std::min(bytes_, tuning.gpu.piece_bytes));
  return {blocks_[0].start(), bytes};
}

Download::Download(const Buffer& data, std::uint64_t bytes) : Staging(data, bytes) { start_piece(); }

void Download::start_piece() {
  piece_ = other_block(std::min(bytes_ - offset_, tuning.gpu.piece_bytes));
  start_packing(gpu_, data_, offset_, piece_);
  offset_ += piece_.size();
}

Buffer Download::next_piece() {
  gpu_.finish();
  const Buffer ready = bytes_at(piece_.data(), piece_.size());
  if (offset_ < bytes_) start_piece();
  return ready;
}

Buffer Upload::room_for(std::uint64_t piece_bytes) {
  piece_ = other_block(piece_bytes);
  return bytes_at(piece_.data(), piece_.size());
}

// The piece before must have left its block, which is the next room.
void Upload::take_piece() {
  if (offset_ != 0) gpu_.finish();
  start_unpacking(gpu_, data_, offset_, piece_);
  offset_ += piece_.size();
  if (offset_ == bytes_) gpu_.finish();
}

}  // namespace mpid::memory

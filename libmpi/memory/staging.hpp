// Moves a buffer on a GPU through pinned memory, piece by piece. The GPU copies one piece while the network has
// another.
#pragma once

#include <cstdint>
#include <span>

#include "libmpi/memory/block.hpp"
#include "libmpi/support/buffer.hpp"

namespace mpid::memory {

// What both directions share: two blocks that take turns.
class Staging {
 public:
  Staging(const Staging&) = delete;
  ~Staging();

 protected:
  Staging(const Buffer& data, std::uint64_t bytes);
  std::span<std::byte> other_block(std::uint64_t bytes);

  Gpu& gpu_;
  Buffer data_;
  std::uint64_t bytes_;
  std::uint64_t offset_ = 0;  // of the next copy that the GPU is given
  std::span<std::byte> piece_;

 private:
  Block blocks_[2];
};

// Of the first `bytes` of `data`.
class Download : Staging {
 public:
  Download(const Buffer& data, std::uint64_t bytes);
  Buffer next_piece();  // valid until the next call

 private:
  void start_piece();
};

class Upload : Staging {
 public:
  Upload(const Buffer& data, std::uint64_t bytes) : Staging(data, bytes) {}
  Buffer room_for(std::uint64_t piece_bytes);  // at most Tuning::Gpu::piece_bytes
  void take_piece();                           // once that room is filled. The last waits for the GPU
};

}  // namespace mpid::memory

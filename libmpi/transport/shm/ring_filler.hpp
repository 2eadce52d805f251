#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "libmpi/support/buffer.hpp"

namespace mpid {

// Copies pieces into one reader's rings.
//
// If the two cores share a cache, ordinary stores are fastest. If they do not, taking each line back from the reader
// makes them several times slower than stores that go straight to memory. Which it is cannot be read from the topology
// (a virtual machine hides it, and unbound ranks move), so now and then an ordinary copy is timed.
class RingFiller {
 public:
  void fill(std::span<std::byte> piece, const Buffer& data, std::uint64_t offset) {
    if (piece.size() < least_timed_bytes) return data.pack(offset, piece);
    fill_large(piece, data, offset);
  }

 private:
  static constexpr std::size_t least_timed_bytes = 512;

  void fill_large(std::span<std::byte> piece, const Buffer& data, std::uint64_t offset);
  void copy_and_time(std::span<std::byte> piece, const std::byte* from);

  std::uint32_t pieces_until_timing_ = 1;
  bool reader_is_far_ = false;
  bool last_timing_disagreed_ = false;
};

}  // namespace mpid

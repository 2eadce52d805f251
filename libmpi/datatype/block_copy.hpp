// Copies of many small blocks, where a call of memcpy for each would cost more than the bytes do.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "libmpi/support/buffer.hpp"

namespace mpid::datatype {

// `count` blocks of `bytes` each, which lie a stride apart on either side.
void copy_strided(std::byte* to, Count to_stride, const std::byte* from, Count from_stride, Count bytes, Count count);

// Blocks of `bytes` each, at `offsets` on one side and contiguous on the other.
void gather_blocks(std::byte* packed, const std::byte* base, std::span<const Count> offsets, Count bytes);
void scatter_blocks(std::byte* base, std::span<const Count> offsets, const std::byte* packed, Count bytes);

// Copies between `half` and twice `half` bytes, with two fixed-size moves that may overlap.
template <Count half>
void copy_both_ends(std::byte* to, const std::byte* from, Count bytes) {
  std::memcpy(to, from, half);
  std::memcpy(to + bytes - half, from + bytes - half, half);
}

inline void copy_block(std::byte* to, const std::byte* from, Count bytes) {
  if (bytes < 4 || bytes > 32) {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  } else if (bytes > 16) {
    copy_both_ends<16>(to, from, bytes);
  } else if (bytes >= 8) {
    copy_both_ends<8>(to, from, bytes);
  } else {
    copy_both_ends<4>(to, from, bytes);
  }
}

}  // namespace mpid::datatype

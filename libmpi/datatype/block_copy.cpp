#include "libmpi/datatype/block_copy.hpp"

#include <cstdint>

#include "libmpi/datatype/scalars.hpp"

namespace mpid::datatype {
namespace {

template <Count bytes>
constexpr auto copy_exactly = [](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); };

template <Count half>
auto copy_up_to_twice(Count bytes) {
  return [bytes](std::byte* to, const std::byte* from) { copy_both_ends<half>(to, from, bytes); };
}

// Calls `loop` with the best function for copying one block, so that the size is tested once and not for each block.
template <class Loop>
void with_copy_of(Count bytes, const Loop& loop) {
  if (bytes == 8) return loop(copy_exactly<8>);
  if (bytes == 4) return loop(copy_exactly<4>);
  if (bytes == 16) return loop(copy_exactly<16>);
  if (bytes == 1) return loop(copy_exactly<1>);
  if (bytes < 4) return loop(copy_up_to_twice<2>(bytes));
  if (bytes < 8) return loop(copy_up_to_twice<4>(bytes));
  if (bytes < 16) return loop(copy_up_to_twice<8>(bytes));
  if (bytes <= 32) return loop(copy_up_to_twice<16>(bytes));
  if (bytes <= 64) return loop(copy_up_to_twice<32>(bytes));
  loop([bytes](std::byte* to, const std::byte* from) { std::memcpy(to, from, static_cast<std::size_t>(bytes)); });
}

// Stores to memory that another core has just read wait in the CPU's short store queue, so these two use few, wide
// stores. Both return how many blocks they copied.
Count gather_eights(std::byte* to, const std::byte* from, Count stride, Count count) {
  using Vector [[gnu::vector_size(16)]] = std::uint64_t;
  const Count vectors = count / 2;
#pragma GCC unroll 4
  for (Count i = 0; i < vectors; ++i, to += sizeof(Vector), from += 2 * stride) {
    const Vector words{load_unaligned<std::uint64_t>(from), load_unaligned<std::uint64_t>(from + stride)};
    std::memcpy(to, &words, sizeof words);
  }
  return vectors * 2;
}

Count gather_fours(std::byte* to, const std::byte* from, Count stride, Count count) {
  using Vector [[gnu::vector_size(16)]] = std::uint32_t;
  const Count vectors = count / 4;
  for (Count i = 0; i < vectors; ++i, to += sizeof(Vector), from += 4 * stride) {
    const Vector words{load_unaligned<std::uint32_t>(from), load_unaligned<std::uint32_t>(from + stride),
                       load_unaligned<std::uint32_t>(from + (2 * stride)),
                       load_unaligned<std::uint32_t>(from + (3 * stride))};
    std::memcpy(to, &words, sizeof words);
  }
  return vectors * 4;
}

}  // namespace

void copy_strided(std::byte* to, Count to_stride, const std::byte* from, Count from_stride, Count bytes, Count count) {
  Count done = 0;
  if (to_stride == bytes && bytes == 8) done = gather_eights(to, from, from_stride, count);
  if (to_stride == bytes && bytes == 4) done = gather_fours(to, from, from_stride, count);
  with_copy_of(bytes, [=](auto copy) {
#pragma GCC unroll 4
    for (Count i = done; i < count; ++i) copy(to + (i * to_stride), from + (i * from_stride));
  });
}

void gather_blocks(std::byte* packed, const std::byte* base, std::span<const Count> offsets, Count bytes) {
  with_copy_of(bytes, [=](auto copy) {
    for (std::size_t i = 0; i < offsets.size(); ++i) copy(packed + (i * bytes), base + offsets[i]);
  });
}

void scatter_blocks(std::byte* base, std::span<const Count> offsets, const std::byte* packed, Count bytes) {
  with_copy_of(bytes, [=](auto copy) {
    for (std::size_t i = 0; i < offsets.size(); ++i) copy(base + offsets[i], packed + (i * bytes));
  });
}

}  // namespace mpid::datatype

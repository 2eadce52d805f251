#include "libmpi/io/chunk.hpp"

#include <bit>

#include "libmpi/datatype/block_copy.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::io {
namespace {

constexpr Count word_bits = 64;
constexpr std::uint64_t all_bits = ~std::uint64_t{0};

}  // namespace

void append_combs(const View& view, ByteRange positions, std::vector<Comb>& combs) {
  Comb comb;
  view.for_each_run(positions, [&](Count offset, Count bytes) {
    if (bytes == comb.bytes && comb.count == 1) comb.stride = offset - comb.offset;
    if (bytes == comb.bytes && offset == comb.offset + (comb.count * comb.stride)) {
      ++comb.count;
      return;
    }
    if (comb.count != 0) combs.push_back(comb);
    comb = {.offset = offset, .bytes = bytes, .count = 1};
  });
  if (comb.count != 0) combs.push_back(comb);
}

void Chunk::reset(ByteRange offsets) {
  offsets_ = offsets;
  bytes_ = workspace_.take(offsets.bytes());
  marks_.assign((offsets.bytes() / word_bits) + 1, 0);
}

void Chunk::put(std::span<const Comb> combs, const std::byte* data) {
  for (const Comb& comb : combs) {
    const Count start = comb.offset - offsets_.begin;
    datatype::copy_strided(&bytes_[start], comb.stride, data, comb.bytes, comb.bytes, comb.count);
    data += comb.count * comb.bytes;
    for (Count i = 0; i < comb.count; ++i) mark(start + (i * comb.stride), start + (i * comb.stride) + comb.bytes);
  }
}

void Chunk::get(std::span<const Comb> combs, std::byte* data) const {
  for (const Comb& comb : combs) {
    datatype::copy_strided(data, comb.bytes, &bytes_[comb.offset - offsets_.begin], comb.stride, comb.bytes,
                           comb.count);
    data += comb.count * comb.bytes;
  }
}

void Chunk::read(const Storage& storage) {
  if (storage.read(offsets_.begin, bytes_) != offsets_.bytes()) {
    fail(ErrorCode::io, "{} became shorter while it was being read", storage.path());
  }
}

void Chunk::write(const Storage& storage) const {
  for (Count begin = find(true, 0); begin < offsets_.bytes();) {
    const Count end = find(false, begin);
    storage.write(offsets_.begin + begin, bytes_.subspan(begin, end - begin));
    begin = find(true, end);
  }
}

void Chunk::mark(Count begin, Count end) {
  std::uint64_t bits = all_bits << (begin % word_bits);
  for (Count word = begin / word_bits; word < end / word_bits; ++word, bits = all_bits) marks_[word] |= bits;
  marks_[end / word_bits] |= bits & ~(all_bits << (end % word_bits));
}

// The first byte at or after `from` whose mark equals `marked`. If there is none, the result is at or past the end. The
// bit just past the end is never set.
Count Chunk::find(bool marked, Count from) const {
  const std::uint64_t flip = marked ? 0 : all_bits;
  std::uint64_t wanted = all_bits << (from % word_bits);
  for (Count word = from / word_bits; word < std::ssize(marks_); ++word, wanted = all_bits) {
    const std::uint64_t bits = (marks_[word] ^ flip) & wanted;
    if (bits != 0) return (word * word_bits) + std::countr_zero(bits);
  }
  return offsets_.bytes();
}

}  // namespace mpid::io

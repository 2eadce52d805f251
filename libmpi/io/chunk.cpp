#include "libmpi/io/chunk.hpp"

#include <bit>

#include "libmpi/datatype/block_copy.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::io {
namespace {

constexpr Count word_bits = 64;
constexpr std::uint64_t all_bits = ~std::uint64_t{0};

}  // namespace

void append_run_vectors(const View& view, ByteRange positions, std::vector<RunVector>& vectors) {
  RunVector runs;
  view.for_each_run(positions, [&](Count offset, Count bytes) {
    if (bytes == runs.bytes && runs.count == 1) runs.stride = offset - runs.offset;
    if (bytes == runs.bytes && offset == runs.offset + (runs.count * runs.stride)) {
      ++runs.count;
      return;
    }
    if (runs.count != 0) vectors.push_back(runs);
    runs = {.offset = offset, .bytes = bytes, .count = 1};
  });
  if (runs.count != 0) vectors.push_back(runs);
}

void Chunk::reset(ByteRange offsets) {
  offsets_ = offsets;
  bytes_ = workspace_.take(offsets.bytes());
  marks_.assign((offsets.bytes() / word_bits) + 1, 0);
}

void Chunk::put(std::span<const RunVector> vectors, const std::byte* data) {
  for (const RunVector& runs : vectors) {
    const Count start = runs.offset - offsets_.begin;
    datatype::copy_strided(&bytes_[start], runs.stride, data, runs.bytes, runs.bytes, runs.count);
    data += runs.count * runs.bytes;
    for (Count i = 0; i < runs.count; ++i) mark(start + (i * runs.stride), start + (i * runs.stride) + runs.bytes);
  }
}

void Chunk::get(std::span<const RunVector> vectors, std::byte* data) const {
  for (const RunVector& runs : vectors) {
    datatype::copy_strided(data, runs.bytes, &bytes_[runs.offset - offsets_.begin], runs.stride, runs.bytes,
                           runs.count);
    data += runs.count * runs.bytes;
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

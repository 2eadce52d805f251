#include "libmpi/support/buffer.hpp"

#include <algorithm>

#include "libmpi/support/cpu.hpp"
#include "libmpi/support/tuning.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mpid::inline support {
namespace {

#if defined(__x86_64__)
[[gnu::target("avx2")]] void copy_in_loop(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t block_bytes = 4 * sizeof(__m256i);
  const auto copy_block = [&](std::size_t at) __attribute__((target("avx2"))) {
    __m256i parts[4];
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part)
      parts[part] = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at) + part);
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + at) + part, parts[part]);
  };
  std::size_t at = -reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes;
  if (at != 0) copy_block(0);
  for (; at + block_bytes < bytes; at += block_bytes) copy_block(at);
  copy_block(bytes - block_bytes);
}
#endif

}  // namespace

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
#if defined(__x86_64__)
  const Tuning::Copying& copying = tuning.copying;
  if (bytes >= copying.min_looped_bytes && bytes <= copying.max_looped_bytes && copying.copies_in_loop) {
    return copy_in_loop(to, from, bytes);
  }
#endif
  std::memcpy(to, from, bytes);
}

void copy_stream(const Buffer& from, const Buffer& to, std::uint64_t bytes) {
  if (from.layout == nullptr) return to.unpack(0, {from.base, bytes});
  if (to.layout == nullptr) return from.pack(0, {to.base, bytes});
  (to.is_on_gpu() ? to : from).layout->copy(from, to, bytes);
}

void Layout::copy(const Buffer& from, const Buffer& to, std::uint64_t bytes) const {
  alignas(64) std::byte staging[8192];
  for (std::uint64_t offset = 0; offset < bytes; offset += sizeof staging) {
    const std::span<std::byte> piece{staging, std::min<std::uint64_t>(sizeof staging, bytes - offset)};
    from.pack(offset, piece);
    to.unpack(offset, piece);
  }
}

}  // namespace mpid::inline support

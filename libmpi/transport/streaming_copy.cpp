#include "libmpi/transport/streaming_copy.hpp"

#include <algorithm>
#include <cstdint>

#include "libmpi/support/cpu.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mpid::transport {
namespace {

#if defined(__x86_64__)
// A store that covers a whole line is twice as fast as four that must be combined.
[[gnu::target("avx512f")]] void stream_lines_avx512(std::byte* to, const std::byte* from, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += sizeof(__m512i)) {
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
  }
}

void stream_lines_sse2(std::byte* to, const std::byte* from, std::size_t bytes) {
#pragma GCC unroll 4
  for (std::size_t at = 0; at < bytes; at += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
}

void stream_lines(std::byte* to, const std::byte* from, std::size_t bytes) {
  (__builtin_cpu_supports("avx512f") ? stream_lines_avx512 : stream_lines_sse2)(to, from, bytes);
  _mm_sfence();  // a release store alone does not order these
}
#else
void stream_lines(std::byte* to, const std::byte* from, std::size_t bytes) { std::copy_n(from, bytes, to); }
#endif

}  // namespace

void copy_past_cache(std::byte* to, std::span<const std::byte> from) {
  const std::size_t head = std::min(-reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes, from.size());
  const std::size_t lines = (from.size() - head) / cache_line_bytes * cache_line_bytes;
  std::copy_n(from.data(), head, to);
  std::copy_n(from.data() + head + lines, from.size() - head - lines, to + head + lines);
  stream_lines(to + head, from.data() + head, lines);
}

}  // namespace mpid::transport

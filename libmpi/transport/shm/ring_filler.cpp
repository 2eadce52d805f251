#include "libmpi/transport/shm/ring_filler.hpp"

#include <atomic>
#include <cstring>

#include "libmpi/support/clock.hpp"
#include "libmpi/support/cpu.hpp"
#include "libmpi/transport/shm/ring.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mpid {
namespace {

constexpr std::uint32_t pieces_between_timings = 97;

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

void copy_past_cache(std::span<std::byte> piece, const std::byte* from) {
  const auto stream_lines = __builtin_cpu_supports("avx512f") ? stream_lines_avx512 : stream_lines_sse2;
  const std::size_t whole = piece.size() / cache_line_bytes * cache_line_bytes;
  stream_lines(piece.data(), from, whole);
  std::memcpy(piece.data() + whole, from + whole, piece.size() - whole);
  _mm_sfence();  // a release store alone does not order these
}
#else
void copy_past_cache(std::span<std::byte> piece, const std::byte* from) {
  std::memcpy(piece.data(), from, piece.size());
}
#endif

}  // namespace

void RingFiller::fill_large(std::span<std::byte> piece, const Buffer& data, std::uint64_t offset) {
  const bool timed = --pieces_until_timing_ == 0;
  if (!timed && !reader_is_far_) return data.pack(offset, piece);

  alignas(cache_line_bytes) static std::byte staging[max_piece_bytes];
  if (data.layout != nullptr) data.pack(offset, {staging, piece.size()});
  const std::byte* from = data.layout != nullptr ? staging : data.base + offset;
  timed ? copy_and_time(piece, from) : copy_past_cache(piece, from);
}

// One timing may have met a page fault or an interrupt, so it takes two in a row to change our mind.
void RingFiller::copy_and_time(std::span<std::byte> piece, const std::byte* from) {
  const std::int64_t start_ns = monotonic_ns();
  std::memcpy(piece.data(), from, piece.size());
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const bool slow = monotonic_ns() - start_ns > 150 + static_cast<std::int64_t>(piece.size()) / 4;  // under 4 GB/s

  const bool disagrees = slow != reader_is_far_;
  if (disagrees && last_timing_disagreed_) reader_is_far_ = slow;
  last_timing_disagreed_ = slow != reader_is_far_;
  pieces_until_timing_ = last_timing_disagreed_ ? 3 : pieces_between_timings;
}

}  // namespace mpid

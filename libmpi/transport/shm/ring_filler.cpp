#include "libmpi/transport/shm/ring_filler.hpp"

#include <atomic>
#include <cstring>

#include "libmpi/support/clock.hpp"
#include "libmpi/support/cpu.hpp"
#include "libmpi/transport/shm/ring.hpp"
#include "libmpi/transport/streaming_copy.hpp"

namespace mpid {
namespace {

constexpr std::uint32_t pieces_between_timings = 97;

}  // namespace

void RingFiller::fill_large(std::span<std::byte> piece, const Buffer& data, std::uint64_t offset) {
  const bool timed = --pieces_until_timing_ == 0;
  if (!timed && !reader_is_far_) return data.pack(offset, piece);

  alignas(cache_line_bytes) static std::byte staging[max_piece_bytes];
  if (data.layout != nullptr) data.pack(offset, {staging, piece.size()});
  const std::byte* from = data.layout != nullptr ? staging : data.base + offset;
  timed ? copy_and_time(piece, from) : copy_past_cache(piece.data(), {from, piece.size()});
}

// One timing may have met a page fault or an interrupt, so it takes two in a row to change our mind.
void RingFiller::copy_and_time(std::span<std::byte> piece, const std::byte* from) {
  const std::int64_t start_ns = monotonic_ns();
  std::memcpy(piece.data(), from, piece.size());
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const std::int64_t took_ns = monotonic_ns() - start_ns;
  const auto bytes = static_cast<std::int64_t>(piece.size());
  const bool slow = took_ns > (reader_is_far_ ? 120 + bytes / 8 : 200 + bytes / 5);  // under 8 and 5 GB/s

  const bool disagrees = slow != reader_is_far_;
  if (disagrees && last_timing_disagreed_) reader_is_far_ = slow;
  last_timing_disagreed_ = slow != reader_is_far_;
  pieces_until_timing_ = last_timing_disagreed_ ? 3 : pieces_between_timings;
}

}  // namespace mpid

#include "libmpi/transport/shm/piece_copy.hpp"

#include <atomic>

#include "libmpi/support/clock.hpp"
#include "libmpi/transport/streaming_copy.hpp"

namespace mpid::transport {
namespace {

constexpr std::uint32_t pieces_between_timings = 61;
constexpr std::uint32_t timings_to_switch = 5;
constexpr std::int64_t far_ns = 125;  // we measured 70 within a core complex, and 170 between two

void pack_past_cache(std::span<std::byte> piece, const Buffer& data, std::uint64_t offset) {
  if (data.layout == nullptr) return copy_past_cache(piece.data(), {data.base + offset, piece.size()});
  alignas(cache_line_bytes) static std::byte staging[max_piece_bytes];
  data.pack(offset, {staging, piece.size()});
  copy_past_cache(piece.data(), {staging, piece.size()});
}

}  // namespace

void PieceWriter::prepare(std::span<std::byte> next_place) {
  if (reader_is_far_) return;
  take_lines_over(next_place);
  prepared_ = next_place.data();
}

void PieceWriter::write(const Ring::Place& place, std::uint32_t bytes, const Buffer& data, std::uint64_t offset,
                        FunctionRef<void()> publish) {
  reader_is_far_ ? pack_past_cache({place.payload, bytes}, data, offset) : data.pack(offset, {place.payload, bytes});
  const bool timed = shared_lines_are_slow() && --pieces_until_timing_ == 0;
  if (timed) std::atomic_thread_fence(std::memory_order_seq_cst);
  const std::int64_t start_ns = timed ? monotonic_ns() : 0;

  const bool take_over = shared_lines_are_slow() && !reader_is_far_ && place.payload != prepared_;
  place.cell->asks_to_take_over() = take_over ? std::byte{1} : std::byte{0};
  prepared_ = nullptr;
  publish();
  if (timed) note_timing(monotonic_ns() - start_ns);
}

// A timing may have met a page fault or an interrupt, so it takes several in a row to change our mind.
void PieceWriter::note_timing(std::int64_t took_ns) {
  dissenting_timings_ = (took_ns > far_ns) == reader_is_far_ ? 0 : dissenting_timings_ + 1;
  if (dissenting_timings_ == timings_to_switch) {
    reader_is_far_ = !reader_is_far_;
    dissenting_timings_ = 0;
  }
  pieces_until_timing_ = dissenting_timings_ > 0 ? 3 : pieces_between_timings;
}

}  // namespace mpid::transport

#include "libmpi/transport/shm/piece_copy.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "libmpi/support/clock.hpp"
#include "libmpi/transport/streaming_copy.hpp"

namespace mpid::transport {
namespace {

void pack_past_cache(std::span<std::byte> piece, const Buffer& data, std::uint64_t offset) {
  if (data.layout == nullptr) return copy_past_cache(piece.data(), {data.base + offset, piece.size()});
  alignas(cache_line_bytes) static std::byte staging[max_piece_bytes];
  data.pack(offset, {staging, piece.size()});
  copy_past_cache(piece.data(), {staging, piece.size()});
}

// Stores wait for their lines only a few at a time. Prefetches keep many more on their way, also into the `free_bytes`
// that follow the piece.
void pack_with_prefetches(std::span<std::byte> piece, std::size_t free_bytes, const Buffer& data,
                          std::uint64_t offset) {
  constexpr std::size_t step_bytes = 1024;
  const std::size_t lead_bytes = tuning.shm.prefetch_lead_bytes;
  if (lead_bytes == 0 || piece.size() < lead_bytes || data.layout != nullptr) return data.pack(offset, piece);
  for (std::size_t at = 0; at < piece.size(); at += step_bytes) {
    const std::size_t end = std::min(at + lead_bytes + step_bytes, piece.size() + free_bytes);
    for (std::size_t line = at + lead_bytes; line < end; line += cache_line_bytes)
      prefetch_for_writing(piece.data() + line);
    std::memcpy(piece.data() + at, data.base + offset + at, std::min(step_bytes, piece.size() - at));
  }
}

}  // namespace

void PieceWriter::prepare(std::span<std::byte> next_slot) {
  if (reader_is_far_) return;
  take_lines_over(next_slot);
  prepared_ = next_slot.data();
}

void PieceWriter::write(const Ring::Slot& slot, std::uint32_t bytes, const Buffer& data, std::uint64_t offset,
                        std::size_t free_bytes, FunctionRef<void()> publish) {
  const std::span piece{slot.payload, bytes};
  if (reader_is_far_) {
    pack_past_cache(piece, data, offset);
  } else {
    slot.payload == prepared_ ? data.pack(offset, piece) : pack_with_prefetches(piece, free_bytes, data, offset);
  }
  const bool timed = tuning.shm.shared_lines_are_slow && --pieces_until_timing_ == 0;
  if (timed) std::atomic_thread_fence(std::memory_order_seq_cst);
  const std::int64_t start_ns = timed ? monotonic_ns() : 0;

  const bool take_over = tuning.shm.shared_lines_are_slow && !reader_is_far_ && slot.payload != prepared_;
  slot.cell->asks_to_take_over() = take_over ? std::byte{1} : std::byte{0};
  prepared_ = nullptr;
  publish();
  if (timed) note_timing(monotonic_ns() - start_ns);
}

// A timing may have met a page fault or an interrupt, so it takes several in a row to switch.
void PieceWriter::note_timing(std::int64_t took_ns) {
  dissenting_timings_ = (took_ns > tuning.shm.distant_store_ns) == reader_is_far_ ? 0 : dissenting_timings_ + 1;
  if (dissenting_timings_ == tuning.shm.timings_to_switch) {
    reader_is_far_ = !reader_is_far_;
    dissenting_timings_ = 0;
  }
  pieces_until_timing_ = dissenting_timings_ > 0 ? 3 : tuning.shm.pieces_between_timings;
}

}  // namespace mpid::transport

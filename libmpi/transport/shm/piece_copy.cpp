#include "libmpi/transport/shm/piece_copy.hpp"

#include <atomic>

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

}  // namespace

void PieceWriter::prepare(std::span<std::byte> next_slot) {
  if (reader_is_far_) return;
  take_lines_over(next_slot);
  prepared_ = next_slot.data();
}

void PieceWriter::write(const Ring::Slot& slot, std::uint32_t bytes, const Buffer& data, std::uint64_t offset,
                        FunctionRef<void()> publish) {
  reader_is_far_ ? pack_past_cache({slot.payload, bytes}, data, offset) : data.pack(offset, {slot.payload, bytes});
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

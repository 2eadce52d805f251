// How pieces get into a ring and out of it.
//
// On some processors (AMD's), a store to a line that another core has only read is three to five times slower than the
// memory behind it. If the two cores share a cache, the cure is for the reader to write to each line that it has read.
// If they do not, it is for the writer to store past the cache. Which it is cannot be read from the topology (a virtual
// machine hides it, and unbound ranks move), so now and then the writer times the store of a stamp.
//
// A writer that is idle, as it is while it waits for an answer, writes to the lines of its next piece in advance. On
// other processors it also prefetches those of a longer message, a few at each poll.
#pragma once

#include <cstdint>
#include <span>

#include "libmpi/support/function_ref.hpp"
#include "libmpi/support/tuning.hpp"
#include "libmpi/transport/shm/ring.hpp"

namespace mpid::transport {

inline void take_lines_over(std::span<std::byte> lines) {
  for (std::size_t at = 0; at < lines.size(); at += cache_line_bytes) lines[at] = {};
}

class PieceWriter {
 public:
  void prepare(std::span<std::byte> next_slot);
  // Fills the slot of a long piece, and calls `publish`, which stamps its cell and ends in a fence.
  void write(const Ring::Slot& slot, std::uint32_t bytes, const Buffer& data, std::uint64_t offset,
             std::size_t free_bytes, FunctionRef<void()> publish);

 private:
  void note_timing(std::int64_t took_ns);

  const std::byte* prepared_ = nullptr;
  std::uint32_t pieces_until_timing_ = 1;
  std::uint32_t dissenting_timings_ = 0;
  bool reader_is_far_ = false;
};

// The reader calls it for a piece that it has copied out.
inline void finish_reading(const Ring::Slot& slot, std::uint32_t bytes) {
  if (!tuning.shm.shared_lines_are_slow) return;
  const bool asked = bytes < Tuning::Shm::min_long_piece_bytes || slot.cell->asks_to_take_over() != std::byte{0};
  if (bytes > Cell::inline_bytes && asked) take_lines_over({slot.payload, bytes});
  slot.cell->writer = 0;
}

}  // namespace mpid::transport

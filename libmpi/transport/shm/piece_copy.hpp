// How long pieces get into a ring and out of it.
//
// On AMD's processors, a store to a line that another core has only read is three to five times slower than the memory
// behind it. If the two cores share a cache, the cure is for the reader to write to each line that it has read. If they
// do not, it is for the writer to store past the cache. Which it is cannot be read from the topology (a virtual machine
// hides it, and unbound ranks move), so now and then the writer times the store of a stamp.
#pragma once

#include <cstdint>

#include "libmpi/support/function_ref.hpp"
#include "libmpi/transport/shm/ring.hpp"

namespace mpid {

inline constexpr std::uint32_t least_long_piece_bytes = 512;

class PieceWriter {
 public:
  // Fills the place of a long piece, and calls `publish`, which stamps its cell and ends in a fence.
  void write(const Ring::Place& place, std::uint32_t bytes, const Buffer& data, std::uint64_t offset,
             FunctionRef<void()> publish);

 private:
  void note_timing(std::int64_t took_ns);

  std::uint32_t pieces_until_timing_ = 1;
  std::uint32_t dissenting_timings_ = 0;
  bool reader_is_far_ = false;
};

// The reader calls it for a long piece that it has copied out.
void finish_reading(const Ring::Place& place, std::uint32_t bytes);

}  // namespace mpid

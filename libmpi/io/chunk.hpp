// The piece of a file that one aggregator serves in one round of a collective access.
#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/io/access.hpp"

namespace mpid::io {

// `count` runs of one length, evenly spaced in a file, like an MPI vector type. A regular view needs few of these,
// however short its runs.
struct RunVector {
  Count offset = 0;
  Count bytes = 0;
  Count stride = 0;
  Count count = 0;
};

// Appends the runs of `positions`.
void append_run_vectors(const View& view, ByteRange positions, std::vector<RunVector>& vectors);

class Chunk {
 public:
  // Makes the chunk an empty buffer for those file offsets.
  void reset(ByteRange offsets);

  // `data` holds the bytes of all the runs, packed.
  void put(std::span<const RunVector> vectors, const std::byte* data);
  void get(std::span<const RunVector> vectors, std::byte* data) const;

  void read(const Storage& storage);
  // Writes the bytes that were put, and no others.
  void write(const Storage& storage) const;

 private:
  void mark(Count begin, Count end);
  Count find(bool marked, Count from) const;

  ByteRange offsets_;
  Workspace workspace_;
  std::span<std::byte> bytes_;
  std::vector<std::uint64_t> marks_;  // a bit for each byte that was put
};

}  // namespace mpid::io

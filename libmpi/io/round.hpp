// One round of two-phase I/O: each aggregator serves one chunk of the file, for all processes.
//
//   all -> aggregators   Share{vectors, bytes}   how much of each chunk a process accesses
//   all -> aggregators   the run vectors         where in the chunk those bytes lie
//   all -> aggregators   the data                of a write, together with the vectors; or
//   all <- aggregators   the data                of a read, once the chunk has been read
#pragma once

#include <vector>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/io/chunk.hpp"

namespace mpid::io {

// One object serves all rounds of a file. The request of each start_ call must be done before its result is used.
class Round {
 public:
  explicit Round(comm::Communicator& communicator) : communicator_(communicator) {}

  // Takes those of `positions` that lie in the chunks from `first_offset` on, and returns where they end.
  Count plan(const View& view, ByteRange positions, Count first_offset, Count chunk_bytes,
             std::span<const int> aggregators);

  Ref<p2p::Request> start_shares();
  Ref<p2p::Request> start_vectors();
  // `own_data` is the bytes of the positions that plan() took.
  void set_data(std::span<std::byte> own_data);
  Ref<p2p::Request> start_data(Direction direction);

  void write_chunk(const Storage& storage);
  void read_chunk(const Storage& storage);

 private:
  struct Share {
    Count vectors = 0;
    Count bytes = 0;
  };

  template <class Visit>
  void for_each_served(const Visit& visit);
  void reset_chunk();

  comm::Communicator& communicator_;
  std::span<const int> aggregators_;

  // What this process asks of each rank. Its vectors and data are stored in the order of the aggregators.
  std::vector<Share> asked_;
  std::vector<RunVector> asked_vectors_;
  std::vector<Buffer> asked_data_;

  // What each rank asks of this process, in rank order.
  std::vector<Share> served_;
  std::vector<RunVector> served_vectors_;
  std::vector<Buffer> served_data_;
  Workspace served_bytes_;
  Chunk chunk_;
};

}  // namespace mpid::io

// Collective reads and writes. If the processes access many short, interleaved runs, or write short records to a file
// server, a few aggregators read or write the file in large chunks, and exchange the data with the other processes.
//
//   all <-> all   Summary       of the offsets that they access; if gathering does not pay, each goes on alone
//   rounds                      see round.hpp
//   all <-> all   the outcome   so that an aggregator's full disk is an error for all whose data it held
#pragma once

#include <deque>

#include "libmpi/io/access.hpp"
#include "libmpi/io/hints.hpp"
#include "libmpi/io/round.hpp"

namespace mpid::io {

// The collective accesses of one file. They run one after another, as a task of progress, so that all
// processes send the same collectives in the same order.
class TwoPhaseQueue {
 public:
  TwoPhaseQueue(comm::Communicator& communicator, const Storage& storage, const View& view,
                const CollectiveBuffering& buffering);
  ~TwoPhaseQueue();

  Ref<p2p::Request> start(Access access, ByteRange positions);
  // Must come before any other collective on the communicator, and before the view or the buffering changes.
  void drain() const;

 private:
  class Transfer;

  comm::Communicator& communicator_;
  const Storage& storage_;
  const View& view_;
  const CollectiveBuffering& buffering_;
  Round round_;
  Workspace staging_;
  std::deque<Ref<Transfer>> transfers_;
};

}  // namespace mpid::io

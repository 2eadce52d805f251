// Where a collective works on data that lies on a GPU.
//
// Each rank decides that for itself, so it must not change the messages that an algorithm sends.
#pragma once

#include "libmpi/coll/plans.hpp"

namespace mpid::coll {

// Returns the items for the algorithm, once the schedule has its reduction. Long ones stay on their GPU if that can
// combine them. All others are copied to the host first, and the `output_count` items of the result are copied back.
Items place_items(Schedule& schedule, const Items& items, Count output_count);

// Uniform blocks, or a copy of them on the host.
class HostBlocks {
 public:
  HostBlocks(Schedule& schedule, const Blocks& blocks, int count);

  const Blocks& operator*() const { return on_host_; }
  void read();
  void write_back();

 private:
  std::optional<PackedBlocks> copy_;
  Blocks on_host_;
};

}  // namespace mpid::coll

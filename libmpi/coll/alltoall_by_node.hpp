// An all-to-all of short blocks between nodes of several members, in one message from each node to each other one.
//
// A few members of each node lead. Each leader serves a range of the nodes:
//
//   member -> its node's leaders   the blocks for each leader's nodes
//   leader <-> leader              all blocks from one node to another
//   member <- its node's leaders   the blocks from each leader's nodes
#pragma once

#include "libmpi/coll/blocks.hpp"

namespace mpid::coll {

// All members get the same answer.
bool suits_alltoall_by_node(const Placement& placement, const Blocks& blocks);

void alltoall_by_node(Schedule& schedule, const Blocks& out, const Blocks& in);  // the two may be the same

}  // namespace mpid::coll

// The most frequent blocking collectives, run through shared memory among the members on one node.
//
// Each returns false if the collective has to use messages instead. All members get the same answer.
#pragma once

#include "libmpi/coll/plans.hpp"

namespace mpid::coll {

bool barrier_in_shared_memory(Schedule& schedule);
bool broadcast_in_shared_memory(Schedule& schedule, const Buffer& data, int root);
bool allgather_in_shared_memory(Schedule& schedule, const Buffer& mine, const Blocks& all);
bool alltoall_in_shared_memory(Schedule& schedule, const Blocks& out, const Blocks& in);
bool allreduce_in_shared_memory(Schedule& schedule, const Items& items);

// For `team`, the members on our node, as SharedTree::allreduce(). Other nodes may get another answer.
bool allreduce_in_shared_tree(Schedule& schedule, const Team& team, const Items& items, FunctionRef<void()> at_top);

}  // namespace mpid::coll

// The most frequent blocking collectives, run through shared memory when all members are on one node.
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

}  // namespace mpid::coll

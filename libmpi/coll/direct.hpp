// The most frequent blocking collectives, run through shared memory when all members are on one node.
//
// Each returns false if the collective has to use messages instead. All members get the same answer.
#pragma once

#include "libmpi/coll/plans.hpp"

namespace mpid::coll {

bool barrier_directly(Schedule& schedule);
bool broadcast_directly(Schedule& schedule, const Buffer& data, int root);
bool allgather_directly(Schedule& schedule, const Buffer& mine, const Blocks& all);
bool alltoall_directly(Schedule& schedule, const Blocks& out, const Blocks& in);
bool allreduce_directly(Schedule& schedule, const Items& items);

}  // namespace mpid::coll

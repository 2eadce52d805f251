// The hot blocking collectives, straight through the memory of one node.
//
// Each returns false, on all members alike, if it has left the work to messages.
#pragma once

#include "libmpi/coll/plans.hpp"

namespace mpid::coll {

bool barrier_directly(Schedule& schedule);
bool broadcast_directly(Schedule& schedule, const Buffer& data, int root);
bool allgather_directly(Schedule& schedule, const Buffer& mine, const Blocks& all);
bool alltoall_directly(Schedule& schedule, const Blocks& out, const Blocks& in);
bool allreduce_directly(Schedule& schedule, const Items& items);

}  // namespace mpid::coll

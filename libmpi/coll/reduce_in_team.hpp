// Reductions within a team. All have ended their last round.
//
// Every algorithm here brackets the operands alike, in the order of the members: first neighbours pair up, from the
// lowest on, until a power of two is left, and then these form a balanced tree. So a floating-point result has the same
// bits on every member, whatever the root, the count, the form of the call or the load of the node; and operations
// that do not commute need no algorithms of their own.
#pragma once

#include "libmpi/coll/partial_result.hpp"

namespace mpid {

// The output of members other than the root is left alone, unless they `may_use_output`.
void reduce_in(Schedule& schedule, const Team& team, const Items& items, int root, bool may_use_output);

void allreduce_in(Schedule& schedule, const Team& team, const Items& items);

// Each member sends each other one its share of the input, and gets the result of its own share at `output`.
void reduce_shares_in(Schedule& schedule, const Team& team, const std::byte* input, std::byte* output,
                      FunctionRef<ItemRange(int)> share_of);

}  // namespace mpid

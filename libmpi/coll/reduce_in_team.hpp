// Reductions within a team, in the order of leaves.hpp. All have ended their last round.
#pragma once

#include "libmpi/coll/partial_result.hpp"

namespace mpid::coll {

// The output of members other than the root is left alone, unless they `may_use_output`.
void reduce_in(Schedule& schedule, const Team& team, const Items& items, int root, bool may_use_output);

void allreduce_in(Schedule& schedule, const Team& team, const Items& items);

// Each member sends each other one its share of the input, and gets the result of its own share at `output`.
void reduce_shares_in(Schedule& schedule, const Team& team, const std::byte* input, std::byte* output,
                      FunctionRef<ItemRange(int)> share_of);
// The same in log p rounds, by recursive halving, for shares that are too small for a message each.
void reduce_shares_by_halving(Schedule& schedule, const Team& team, const Items& items,
                              FunctionRef<ItemRange(int)> share_of);

}  // namespace mpid::coll

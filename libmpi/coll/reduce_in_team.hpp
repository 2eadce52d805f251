// Reductions within a team, in the order of reduction_tree.hpp. Each awaits its last transfers.
#pragma once

#include "libmpi/coll/partial_result.hpp"

namespace mpid::coll {

// Members other than the root write their output only if `may_use_output` is set.
void reduce_in(Schedule& schedule, const Team& team, const Items& items, int root, bool may_use_output);

void allreduce_in(Schedule& schedule, const Team& team, const Items& items);

// The same for long items of one node among several. The first `leaders` leaves each get the team's result of one
// share, and call `between_nodes`, which replaces it with the result of all nodes. All members then get all shares.
void allreduce_through_leaders(Schedule& schedule, const Team& team, const Items& items, int leaders,
                               FunctionRef<void(int leaf, const Items& share)> between_nodes);

// Each member sends each other one its share of the input, and gets the result of its own share at `output`.
void reduce_shares_in(Schedule& schedule, const Team& team, const std::byte* input, std::byte* output,
                      FunctionRef<ItemRange(int)> share_of);
// The same in log p rounds, by recursive halving, for shares that are too small for a message each.
void reduce_shares_by_halving(Schedule& schedule, const Team& team, const Items& items,
                              FunctionRef<ItemRange(int)> share_of);

}  // namespace mpid::coll

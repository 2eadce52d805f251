// Ways to move data within a team, from which the collectives are put together. All have ended their last round.
#pragma once

#include "libmpi/coll/schedule.hpp"
#include "libmpi/coll/tree.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::coll {

// Where the data of a row of members lies here.
using Shares = FunctionRef<Buffer(Members)>;

void gather_along(Schedule& schedule, const Team& team, const Tree& tree, Shares shares);
void scatter_along(Schedule& schedule, const Team& team, const Tree& tree, Shares shares);

void broadcast_in(Schedule& schedule, const Team& team, const Buffer& data, int root);
// Through the leaders of the nodes, if there are several.
void broadcast_to_everyone(Schedule& schedule, const Buffer& data, int root);

// Each member has its own share, and gets all. The member `complete`, if any, has all already, and gets nothing.
void allgather_in(Schedule& schedule, const Team& team, Shares shares, int complete = -1);
// The same in size - 1 rounds, which only ever asks for the share of one member.
void allgather_in_ring(Schedule& schedule, const Team& team, Shares shares, int complete = -1);

// From this size of a share on, the number of rounds no longer matters, and a ring spares the network and the caches.
inline constexpr std::uint64_t ring_share_bytes = 64 << 10;

}  // namespace mpid::coll

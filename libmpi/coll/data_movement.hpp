// The data movements within a team from which the collectives are built. Each awaits its last transfers.
#pragma once

#include "libmpi/coll/schedule.hpp"
#include "libmpi/coll/tree.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::coll {

// Gives this process's buffer for the data of a range of members.
using Shares = FunctionRef<Buffer(MemberRange)>;

// Whether the members are on one node, and so many that what passes between the distant ones should be kept small.
bool spans_sockets(const Team& team);

void gather_along(Schedule& schedule, const Team& team, const Tree& tree, Shares shares);
void scatter_along(Schedule& schedule, const Team& team, const Tree& tree, Shares shares);

void broadcast_in(Schedule& schedule, const Team& team, const Buffer& data, int root);
// Goes through one leader on each node, if the placement is hierarchical.
void broadcast_to_everyone(Schedule& schedule, const Buffer& data, int root);

// Each member starts with its own share and ends with all. The member `complete`, if any, starts with all.
void allgather_in(Schedule& schedule, const Team& team, Shares shares, int complete = -1);
// The same in size - 1 rounds. It calls `shares` only for single members.
void allgather_in_ring(Schedule& schedule, const Team& team, Shares shares, int complete = -1);

}  // namespace mpid::coll

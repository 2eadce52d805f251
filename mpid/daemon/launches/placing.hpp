// Which nodes a job gets. A view has the load of a job that is placed, and none of one that is not.
#pragma once

#include "mpid/daemon/cluster_view.hpp"

namespace mpid {

// The error number where a job could be placed if nodes that are down or drained came back.
inline constexpr int nodes_are_away = EHOSTDOWN;

// Gives the record its nodes and timeout, and marks it `held` if it must queue there. A job that cannot have free slots
// is laid out on the least used nodes.
Result<void> place(const Node& node, const ClusterView& cluster, protocol::Record& record);
void unplace(protocol::Record& record, ClusterView& cluster);
void clear_placement(protocol::Record& record);

// The nodes on which a running job of an open universe may spawn.
protocol::Offers offers_to_grow(const Node& node, const ClusterView& cluster, const protocol::Record& record);

// For a movable job: one that is not placed, and one that is.
bool fits_free_slots(const ClusterView& cluster, const protocol::Record& record);
bool fits_where_it_is(const ClusterView& cluster, const protocol::Record& record);

}  // namespace mpid

// New communicators from old ones. All calls are collective, and what they return has its parent's error handler.
#pragma once

#include <optional>

#include "libmpi/comm/communicator.hpp"

namespace mpid {

// With the topology, but without attributes or hints. It sends nothing and never waits.
Ref<Communicator> duplicate(Communicator& parent);

// Null for a process that gives no colour, or finds no peer of its colour in an inter-communicator.
Ref<Communicator> split(Communicator& parent, std::optional<int> colour, int key);

// The processes that share memory with this one.
Ref<Communicator> split_by_shared_memory(Communicator& parent, bool take_part, int key);

// Null for a process outside `group`. On an intra-communicator, processes may give different, disjoint groups.
Ref<Communicator> create_subset(Communicator& parent, Group& group);

}  // namespace mpid

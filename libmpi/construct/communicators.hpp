// New communicators from old ones. All calls are collective, and what they return has its parent's error handler.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libmpi/comm/communicator.hpp"

namespace mpid {

// With the topology, but without attributes or hints. It sends nothing and never waits.
Ref<Communicator> duplicate(Communicator& parent);

// Null for a process that gives no colour, or finds no peer of its colour in an inter-communicator.
Ref<Communicator> split(Communicator& parent, std::optional<std::uint64_t> colour, int key);

// The processes that share memory with this one.
Ref<Communicator> split_by_shared_memory(Communicator& parent, bool take_part, int key);

// Null for a process outside `group`. On an intra-communicator, processes may give different, disjoint groups.
Ref<Communicator> create_subset(Communicator& parent, Group& group);

// These two are collective over `group` alone. The tag tells concurrent calls apart. Null for a process outside it.
Ref<Communicator> create_among(Communicator& parent, Group& group, int tag);
Ref<Communicator> create_from_group(Group& group, std::string_view tag);

// Both groups of an inter-communicator; the one that says `high` comes last.
Ref<Communicator> merge(Communicator& parent, bool high);

}  // namespace mpid

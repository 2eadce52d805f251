// New communicators from old ones. All calls are collective, and what they return has its parent's error handler.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libmpi/comm/communicator.hpp"

namespace mpid::construct {

// Some constructors need no message. They would not notice a failure or revocation without this.
void meet_if_ranks_may_fail(comm::Communicator& parent);

// For a window or file. The parent governs it (comm/failures.hpp) until the caller has set that up.
Ref<comm::Communicator> duplicate_for_setup(comm::Communicator& parent);

// Copies the topology, but no attributes or hints. It sends nothing and never waits.
Ref<comm::Communicator> duplicate(comm::Communicator& parent);

// Null for a process that gives no colour, or finds no peer of its colour in an inter-communicator.
Ref<comm::Communicator> split(comm::Communicator& parent, std::optional<std::uint64_t> colour, int key);

// Splits into the sets of processes that share memory.
Ref<comm::Communicator> split_by_shared_memory(comm::Communicator& parent, bool take_part, int key);

// Null for a process outside `group`. On an intra-communicator, processes may give different, disjoint groups.
Ref<comm::Communicator> create_subset(comm::Communicator& parent, comm::Group& group);

// These two are collective over `group` alone. The tag tells concurrent calls apart. Null for a process outside it.
Ref<comm::Communicator> create_among(comm::Communicator& parent, comm::Group& group, int tag);
Ref<comm::Communicator> create_from_group(comm::Group& group, std::string_view tag);

// Merges the groups of an inter-communicator. The group that passes `high` comes last.
Ref<comm::Communicator> merge(comm::Communicator& parent, bool high);

}  // namespace mpid::construct

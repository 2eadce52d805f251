// The hardware objects of a node that a process is bound within, under the names that hwloc gives them.
#pragma once

#include <string_view>

#include "libmpi/comm/communicator.hpp"

namespace mpid::construct {

// For each kind of part, such as hwloc://Package: whether this process may run on only one of that kind.
Ref<attached::Info> hardware_resources();

// Splits into the processes that are bound within the same part. Null for a process that spans several, and for an
// unknown kind.
Ref<comm::Communicator> split_by_hardware(comm::Communicator& parent, std::string_view kind, int key);

// The same for the largest kind of part that divides the processes, if there is any. That kind is recorded in `hints`,
// unless it is null.
Ref<comm::Communicator> split_by_largest_hardware(comm::Communicator& parent, int key, attached::Info* hints);

}  // namespace mpid::construct

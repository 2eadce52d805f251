// Reads the setting `transports`: which ones a process may use, and in what order.
#pragma once

#include <vector>

#include "libmpi/transport/fabric.hpp"

namespace mpid::transport {

bool is_allowed(const wire::Welcome& welcome, TransportKind kind);

// Whether the ranks of this node talk through shared memory. It depends on the node's devices and not on whether this
// rank can open one, so all of them agree.
bool prefers_shm(const wire::Welcome& welcome);

// Those that come before TCP, the most preferred first.
std::vector<FabricType> preferred_fabrics(const wire::Welcome& welcome);
// Whether one of those that follow `kind` has a device on this node.
bool has_later_fabric(const wire::Welcome& welcome, TransportKind kind);

}  // namespace mpid::transport

// Tells the supervisor what this rank waits for (mpid/base/snapshot.hpp).
#pragma once

#include <vector>

#include "libmpi/p2p/progress.hpp"

namespace mpid::tools {

void send_snapshot(const std::vector<p2p::Waiting>& waits, bool has_open_sessions);

}  // namespace mpid::tools

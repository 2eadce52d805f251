// Tells the supervisor what this rank waits for (mpid/base/snapshot.hpp).
#pragma once

#include <vector>

#include "libmpi/p2p/progress.hpp"

namespace mpid {

void send_snapshot(const std::vector<Waiting>& waits, bool has_open_sessions);

}  // namespace mpid

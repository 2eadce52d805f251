#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "mpid/base/rank_wire.hpp"

namespace mpid::bootstrap {

struct SupervisorAddress {
  sockaddr_un address{};
  socklen_t bytes = 0;
};

// Takes those signals of a crash that have their default action. A thread that gets one lets the supervisor take its
// stack, and then dies of the same signal.
void report_crashes(const SupervisorAddress& supervisor, const wire::Crash& crash);

}  // namespace mpid::bootstrap

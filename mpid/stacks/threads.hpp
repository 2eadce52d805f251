#pragma once

#include <sys/types.h>

#include "mpid/protocol/stacks.pb.h"

namespace mpid {

// The stacks of a process, with that of its main thread first. Each thread is held only while it is unwound.
protocol::Found::Process take_stacks(pid_t pid);

}  // namespace mpid

#pragma once

#include <sys/types.h>

#include "mpid/protocol/stacks.pb.h"

namespace mpid {

// The stacks of a process, with that of its main thread first. Each thread is held only while it is unwound.
// With a `crashed_thread` there is only its stack, from the fault on.
protocol::Found::Process take_stacks(pid_t pid, pid_t crashed_thread);

}  // namespace mpid

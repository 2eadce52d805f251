#pragma once

#include <sys/types.h>

namespace mpid::inline support {

// Whether only the caller could ever wake the process's other threads, apart from `exempt`. Each then sleeps without a
// timeout on a futex in private memory, and the program handles no signal that might be meant to wake one.
bool other_threads_are_dormant(pid_t exempt);

}  // namespace mpid::inline support

#pragma once

#include <sys/types.h>

#include <functional>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"

namespace mpid {

struct Child {
  pid_t pid = 0;
  Fd pidfd;  // readable once the child has ended; its starter reaps it with waitid(P_PIDFD)
};

// Runs in a new child, on a copy of the parent's memory, and ends in exec or _exit. The C library does not know of the
// fork, so it makes only system calls: no malloc, no raise, and ids change by syscall(SYS_setresuid, ...) and the like.
using ChildBody = std::function<void()>;

// Forks straight into the cgroup whose folder is open as `cgroup`, or into our own if that is -1.
Result<Child> start_child(int cgroup, const ChildBody& body);

}  // namespace mpid

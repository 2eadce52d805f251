#include "mpid/containment/child.hpp"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

#include "mpid/base/file.hpp"
#include "mpid/containment/held_child.hpp"

namespace mpid {
namespace {

constexpr int status_of_unfinished_body = 125;

[[noreturn]] void run(const ChildBody& body) noexcept {
  body();
  ::_exit(status_of_unfinished_body);
}

// Containers may deny clone3, and kernels before 5.7 lack its flags.
bool clone3_is_missing(int error_number) {
  return error_number == ENOSYS || error_number == EPERM || error_number == E2BIG || error_number == EINVAL;
}

Result<Child> fork_child(const ChildBody& body) {
  const pid_t pid = ::fork();
  if (pid < 0) return errno_error("fork");
  if (pid == 0) run(body);
  Fd pidfd{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))};
  if (pidfd) return Child{.pid = pid, .pidfd = std::move(pidfd)};
  Error error = errno_error("pidfd_open");
  ::kill(pid, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid, nullptr, 0));
  return error;
}

Result<Child> clone_child(int cgroup, const ChildBody& body) {
  int pidfd = -1;
  clone_args arguments{};
  arguments.flags = CLONE_PIDFD | CLONE_CLEAR_SIGHAND;
  arguments.pidfd = reinterpret_cast<std::uintptr_t>(&pidfd);
  arguments.exit_signal = SIGCHLD;
  if (cgroup >= 0) {
    arguments.flags |= CLONE_INTO_CGROUP;
    arguments.cgroup = static_cast<std::uint64_t>(cgroup);
  }
  const auto pid = static_cast<pid_t>(::syscall(SYS_clone3, &arguments, sizeof arguments));
  if (pid < 0) return errno_error("fork");
  if (pid == 0) run(body);
  return Child{.pid = pid, .pidfd = Fd{pidfd}};
}

}  // namespace

Result<Child> start_child(int cgroup, const ChildBody& body) {
  Result<Child> child = clone_child(cgroup, body);
  if (child || !clone3_is_missing(child.error().error_number())) return child;
  if (cgroup < 0) return fork_child(body);
  HeldChild held;
  if (const Result<void> started = held.start(body); !started) return started.error();
  const Result<void> moved = write_kernel_file("cgroup.procs", std::to_string(held.pid()), cgroup);
  if (!moved) return moved.error();
  return held.release();
}

}  // namespace mpid

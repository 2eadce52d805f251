#include "mpid/launch/child_setup.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"

namespace mpid {
namespace {

constexpr int too_many_processes = 123;
constexpr int cannot_execute = 126;

}  // namespace

void close_descriptors_from(int first) {
  if (::syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t descriptor = first; descriptor < limit.rlim_cur; ++descriptor) ::close(static_cast<int>(descriptor));
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) {
    ::signal(number, SIG_IGN);  // discards one that a terminal sent before we left its session
    ::signal(number, SIG_DFL);
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

bool become(const Identity& identity) {
  if (::geteuid() != 0) return identity.user == ::geteuid();
  // mpid may be shielded from the out-of-memory killer; a job is not.
  if (const Fd score{::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)}) {
    [[maybe_unused]] const ssize_t written = ::write(score.get(), "0", 1);
  }
  // Root of a user namespace may be denied setgroups. It can then run its own jobs, and no others.
  if (::syscall(SYS_setgroups, identity.groups.size(), identity.groups.data()) < 0) return identity.user == 0;
  return ::syscall(SYS_setresgid, identity.group, identity.group, identity.group) == 0 &&
         ::syscall(SYS_setresuid, identity.user, identity.user, identity.user) == 0;
}

void execute(const char* const* arguments, const char* const* environment) {
  ::execve(arguments[0], const_cast<char* const*>(arguments), const_cast<char* const*>(environment));
  ::_exit(errno == EAGAIN ? too_many_processes : cannot_execute);
}

std::string describe_exit(const siginfo_t& exit, const std::string& program) {
  if (exit.si_code != CLD_EXITED) {
    const char* name = ::sigabbrev_np(exit.si_status);
    return name ? fmt::format("was killed by SIG{}", name) : fmt::format("was killed by signal {}", exit.si_status);
  }
  if (exit.si_status == too_many_processes) return "could not be run: the user has too many processes (ulimit -u)";
  if (exit.si_status == cannot_execute) return fmt::format("could not be run from {}", program);
  return fmt::format("exited with status {}", exit.si_status);
}

}  // namespace mpid

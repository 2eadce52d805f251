#include "mpid/containment/subreaper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "mpid/containment/descendants.hpp"

namespace mpid {
namespace {

// Reaping is delayed, since exits come in bursts and most are of children that their starter reaps meanwhile.
constexpr std::chrono::milliseconds reaping_delay{20};

// The pid of a child that has ended, 0 if all of them live, or -1 if there is no such child.
pid_t peek(idtype_t kind, pid_t pid = 0) {
  siginfo_t info{};
  return ::waitid(kind, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) < 0 ? -1 : info.si_pid;
}

bool has_children() { return peek(P_ALL) >= 0; }

// A whole process group dies at once, which catches a process that forks faster than /proc can be read. The group must
// be one that a descendant made.
void kill_with_group(const ProcessStatus& process, pid_t own_session) {
  const bool made_by_descendant = process.group == process.pid || process.session != own_session;
  if (made_by_descendant && process.group > 1) ::kill(-process.group, SIGKILL);
  ::kill(process.pid, SIGKILL);
}

}  // namespace

Subreaper::Subreaper(Loop& loop) : reaping_(loop) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the kernel would discard exit statuses
  auto deaths = SignalWatch::open(loop, std::array{SIGCHLD}, [this](auto...) { reap_soon(); });
  if (deaths) deaths_ = std::move(*deaths);  // else orphans are reaped only by kill()

  if (!has_children()) return;
  if (const auto earlier = list_descendants([](pid_t) { return false; })) {
    for (const ProcessStatus& process : *earlier) inherited_.insert(process.pid);
  }
}

Subreaper::~Subreaper() {
  reap_orphans();
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void Subreaper::signal_all(int signal) {
  const auto descendants = list_descendants([this](pid_t pid) { return inherited_.contains(pid); });
  if (descendants) {
    for (const ProcessStatus& process : *descendants) ::kill(process.pid, signal);
    return;
  }
  forget_reaped_children();
  for (const pid_t child : children_) ::kill(child, signal);
}

bool Subreaper::kill(Victims victims) {
  if (!has_children()) return true;
  forget_reaped_children();
  if (victims == Victims::all) {
    for (const pid_t child : children_) ::kill(child, SIGKILL);  // this much needs neither /proc nor a descriptor
  }
  const auto descendants = list_descendants(
      [&](pid_t pid) { return inherited_.contains(pid) || (victims == Victims::orphans && children_.contains(pid)); });
  if (!descendants) return reap_orphans() && !has_children();
  const pid_t own_session = ::getsid(0);
  bool none_left = true;
  for (const ProcessStatus& process : *descendants) {
    kill_with_group(process, own_session);
    const bool is_child = children_.contains(process.pid);
    if (process.ended && !is_child) ::waitpid(process.pid, nullptr, WNOHANG);
    // An orphan that has exited still needs another round: it may have forked after /proc was listed.
    if (!process.ended || !is_child) none_left = false;
  }
  return none_left;
}

bool Subreaper::reap_orphans() {
  for (pid_t pid = peek(P_ALL); pid > 0; pid = peek(P_ALL)) {
    if (children_.contains(pid)) return false;
    ::waitpid(pid, nullptr, WNOHANG);
    inherited_.erase(pid);
  }
  return true;
}

void Subreaper::reap_soon() {
  if (reaping_.running()) return;
  reaping_.start(reaping_delay, [this] {
    forget_reaped_children();
    if (!reap_orphans()) reap_soon();
  });
}

void Subreaper::forget_reaped_children() {
  std::erase_if(children_, [](pid_t pid) { return peek(P_PID, pid) < 0; });
}

}  // namespace mpid

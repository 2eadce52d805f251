#include "mpid/launch/supervisor_process.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <utility>

#include "mpid/base/build_info.hpp"
#include "mpid/base/file.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

using protocol::control_descriptor;

constexpr int too_many_processes = 123;
constexpr int cannot_execute = 126;

void close_descriptors_from(int first) {
  if (::syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t descriptor = first; descriptor < limit.rlim_cur; ++descriptor) ::close(static_cast<int>(descriptor));
}

bool arrange_descriptors(int control, bool keep_stderr) {
  if (::dup2(control, control_descriptor) < 0 || ::fcntl(control_descriptor, F_SETFD, 0) < 0) return false;
  close_descriptors_from(control_descriptor + 1);
  const int null = ::open("/dev/null", O_RDWR);
  if (null < 0) return false;
  for (int descriptor = 0; descriptor <= (keep_stderr ? STDOUT_FILENO : STDERR_FILENO); ++descriptor) {
    ::dup2(null, descriptor);
  }
  if (null > control_descriptor) ::close(null);
  return true;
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

[[noreturn]] void execute(const char* program, int control, const std::optional<Identity>& identity) {
  ::setsid();
  reset_signals();
  if (!arrange_descriptors(control, !identity) || ::chdir("/") < 0 || (identity && !become(*identity))) {
    ::_exit(protocol::exit_status::refused);
  }
  const char* arguments[] = {program, nullptr};
  const char* fixed_environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", nullptr};
  ::execve(program, const_cast<char**>(arguments), identity ? const_cast<char**>(fixed_environment) : environ);
  ::_exit(errno == EAGAIN ? too_many_processes : cannot_execute);
}

std::string describe_exit(const siginfo_t& exit) {
  if (exit.si_code != CLD_EXITED) {
    const char* name = ::sigabbrev_np(exit.si_status);
    return name ? fmt::format("was killed by SIG{}", name) : fmt::format("was killed by signal {}", exit.si_status);
  }
  if (exit.si_status == too_many_processes) return "could not be run: the user has too many processes (ulimit -u)";
  if (exit.si_status == cannot_execute) return fmt::format("could not be run from {}", supervisor_program());
  return fmt::format("exited with status {}", exit.si_status);
}

std::string find_supervisor_program() {
  char buffer[PATH_MAX];
  const ssize_t length = ::readlink("/proc/self/exe", buffer, sizeof buffer);
  std::string prefix{buffer, static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
  const std::string bin_dir = fmt::format("/{}/", build_info::bin_dir);
  prefix.resize(std::min(prefix.rfind(bin_dir), prefix.size()));
  return fmt::format("{}/{}/mpid-supervisor", prefix, build_info::libexec_dir);
}

}  // namespace

const std::string& supervisor_program() {
  static const std::string path = find_supervisor_program();
  return path;
}

SupervisorProcess::SupervisorProcess(Loop& loop, Containment& containment) : loop_(loop), containment_(containment) {}

SupervisorProcess::~SupervisorProcess() = default;

void SupervisorProcess::start(const EnclosureRequest& request, const std::optional<Identity>& identity,
                              Handlers handlers) {
  handlers_ = std::move(handlers);
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
    loop_.post(lifetime_, [this, error = errno_error("socketpair")] { enclosed(error); });
    return;
  }
  control_.reset(ends[0]);
  const Fd theirs{ends[1]};
  const char* program = supervisor_program().c_str();
  containment_.start(
      request, [&] { execute(program, theirs.get(), identity); },
      lifetime_.guard([this](Result<EnclosedSupervisor> supervisor) { enclosed(std::move(supervisor)); }));
}

void SupervisorProcess::enclosed(Result<EnclosedSupervisor> supervisor) {
  const auto on_started = std::move(handlers_.on_started);
  if (!supervisor) return on_started(supervisor.error());
  child_ = std::move(supervisor->process);
  exit_watch_.emplace(loop_, child_.pidfd.get());
  exit_watch_->when_readable([this] { reap(); });
  on_started(Started{std::move(control_), std::move(supervisor->enclosure), std::move(supervisor->warning)});
}

void SupervisorProcess::reap() {
  siginfo_t exit{.si_code = CLD_EXITED};
  ::waitid(P_PIDFD, static_cast<id_t>(child_.pidfd.get()), &exit, WEXITED);
  exit_watch_.reset();
  child_ = {};
  const auto on_exited = std::move(handlers_.on_exited);
  on_exited(describe_exit(exit));
}

void SupervisorProcess::kill() {
  if (child_.pidfd) ::syscall(SYS_pidfd_send_signal, child_.pidfd.get(), SIGKILL, nullptr, 0);
}

void SupervisorProcess::sweep(const Enclosure& enclosure, const Session& session, Callback on_stuck,
                              std::function<void(Result<void>)> done) {
  const auto remove_files = [this, session, done = std::move(done)] {
    // Usually the folder is empty, and removing it needs no thread.
    if (session.top.empty() || ::rmdir(session.top.c_str()) == 0 || errno == ENOENT) return done({});
    loop_.offload(lifetime_, [session] { return remove_session(session); }, done);
  };
  containment_.destroy(enclosure, lifetime_.guard(std::move(on_stuck)), lifetime_.guard(remove_files));
}

// The pid may have been reused. The open /proc folder refers to one process, so the checks and the signal apply to the
// same one.
void kill_supervisor_behind(const Fd& connection, uid_t user) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return;
  const Fd process{::open(fmt::format("/proc/{}", peer.pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  struct stat status{};
  if (!process || ::fstat(process.get(), &status) < 0 || status.st_uid != user) return;
  if (const Result<std::string> name = read_file("comm", 64, process.get()); name && *name == "mpid-supervisor\n")
    ::syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
}

}  // namespace mpid

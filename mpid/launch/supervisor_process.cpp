#include "mpid/launch/supervisor_process.hpp"

#include <fcntl.h>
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
#include "mpid/base/text.hpp"
#include "mpid/launch/child_setup.hpp"
#include "mpid/launch/exec_list.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

using protocol::control_descriptor;

constexpr std::size_t max_refusal_bytes = 1024;

// `errors` is -1 for /dev/null.
bool arrange_descriptors(int control, int errors) {
  if (errors >= 0 && ::dup2(errors, STDERR_FILENO) < 0) return false;
  if (::dup2(control, control_descriptor) < 0 || ::fcntl(control_descriptor, F_SETFD, 0) < 0) return false;
  close_descriptors_from(control_descriptor + 1);
  const int null = ::open("/dev/null", O_RDWR);
  if (null < 0) return false;
  for (int descriptor = 0; descriptor <= (errors >= 0 ? STDOUT_FILENO : STDERR_FILENO); ++descriptor) {
    ::dup2(null, descriptor);
  }
  if (null > control_descriptor) ::close(null);
  return true;
}

// As session/main.cpp reads it.
std::vector<std::string> session_command(const Identity& identity, const Login& login) {
  std::vector<std::string> words{
      libexec_program("mpid-session"),       login.user,           login.with_session ? "session" : "account",
      std::to_string(login.timeout.count()), supervisor_program(), std::to_string(identity.user),
      std::to_string(identity.group)};
  for (const gid_t group : identity.groups) words.push_back(std::to_string(group));
  return words;
}

std::string find_prefix() {
  char buffer[PATH_MAX];
  const ssize_t length = ::readlink("/proc/self/exe", buffer, sizeof buffer);
  std::string prefix{buffer, static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
  const std::string bin_dir = fmt::format("/{}/", build_info::bin_dir);
  prefix.resize(std::min(prefix.rfind(bin_dir), prefix.size()));
  return prefix;
}

}  // namespace

const std::string& own_prefix() {
  static const std::string prefix = find_prefix();
  return prefix;
}

std::string libexec_program(const char* name) {
  return fmt::format("{}/{}/{}", own_prefix(), build_info::libexec_dir, name);
}

const std::string& supervisor_program() {
  static const std::string path = libexec_program("mpid-supervisor");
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
  const bool logs_in = identity && identity->login;
  if (logs_in && ::pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) login_errors_.reset(ends[0]);
  const Fd errors{login_errors_ ? ends[1] : -1};
  const ExecList command{logs_in ? session_command(*identity, *identity->login) : std::vector{supervisor_program()}};
  const auto run = [&] {
    ::setsid();
    reset_signals();
    if (!arrange_descriptors(theirs.get(), identity ? errors.get() : STDERR_FILENO) || ::chdir("/") < 0 ||
        (identity && !logs_in && !become(*identity))) {
      ::_exit(protocol::exit_status::refused);
    }
    const char* const fixed_environment[] = {plain_path, nullptr};
    execute(command.pointers(), identity ? fixed_environment : environ);
  };
  containment_.start(request, run, lifetime_.guard([this](Result<EnclosedSupervisor> supervisor) {
    enclosed(std::move(supervisor));
  }));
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
  std::string refusal(max_refusal_bytes, '\0');
  refusal.resize(
      exit.si_status == 0 ? 0 : std::max<ssize_t>(::read(login_errors_.get(), refusal.data(), refusal.size()), 0));
  on_exited(refusal.empty() ? describe_exit(exit, supervisor_program())
                            : "could not be started: " + printable(trimmed(refusal)));
}

void SupervisorProcess::kill() {
  if (child_.pidfd) ::syscall(SYS_pidfd_send_signal, child_.pidfd.get(), SIGKILL, nullptr, 0);
}

void SupervisorProcess::sweep(const Enclosure& enclosure, const Session& session, Callback on_stuck,
                              std::function<void(Result<void>)> done) {
  const auto remove_files = [this, session, done = std::move(done)] {
    const auto remove_if_empty = [top = session.top] { return ::rmdir(top.c_str()) == 0 || errno == ENOENT; };
    // That spares mpictl a thread. mpid, whose sessions have a top of their own, must not wait for a disk.
    if (session.top.empty() || (session.top == session.directory && remove_if_empty())) return done({});
    loop_.offload(lifetime_, [=] { return remove_if_empty() ? Result<void>{} : remove_session(session); }, done);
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

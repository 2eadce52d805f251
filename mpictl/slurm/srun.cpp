#include "mpictl/slurm/srun.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_line_bytes = 4096;

// The terminal's signals must not reach srun, which would kill the members before they have cleaned up.
[[noreturn]] void execute(const ExecList& words, const ExecList& environment, int input, int output) {
  ::setsid();
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (::dup2(input, STDIN_FILENO) >= 0 && ::dup2(output, STDOUT_FILENO) >= 0)
    ::execvpe("srun", words.pointers(), environment.pointers());
  ::_exit(protocol::exit_status::cannot_run);
}

}  // namespace

Result<void> Srun::start(const ExecList& words, const ExecList& environment) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0) return errno_error("socketpair");
  input_ = UnixConnection::adopt(loop_, Fd{ends[0]});
  input_->start({.on_frame = [](const std::string& /*frame*/) {}, .on_closed = [](const Error& /*why*/) {}}, 0);
  const Fd its_input{ends[1]};
  if (::pipe2(ends.data(), O_CLOEXEC) < 0) return errno_error("pipe");
  output_.reset(ends[0]);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  const Fd its_output{ends[1]};

  Result<Child> process = start_child(-1, [&] { execute(words, environment, its_input.get(), its_output.get()); });
  if (!process) return process.error().context("srun");
  process_ = std::move(*process);
  exit_watch_.emplace(loop_, process_.pidfd.get()).when_readable([this] { reap(); });
  output_watch_.emplace(loop_, output_.get());
  await_lines();
  return {};
}

void Srun::send(const std::string& frame) {
  if (input_) input_->send(frame);
}

void Srun::signal(int number) const { ::syscall(SYS_pidfd_send_signal, process_.pidfd.get(), number, nullptr, 0); }

void Srun::await_lines() {
  output_watch_->when_readable([this] {
    if (read_lines()) await_lines();
  });
}

// Returns false at the end of the output.
bool Srun::read_lines() {
  for (std::array<char, max_line_bytes> bytes{};;) {
    const ssize_t count = ::read(output_.get(), bytes.data(), bytes.size());
    if (count <= 0) return count < 0 && errno == EAGAIN;
    unread_.append(bytes.data(), static_cast<std::size_t>(count));
    for (std::size_t end = unread_.find('\n'); end != std::string::npos; end = unread_.find('\n')) {
      handlers_.on_line(std::string_view{unread_}.substr(0, end));
      unread_.erase(0, end + 1);
    }
    if (unread_.size() > max_line_bytes) unread_.clear();
  }
}

void Srun::reap() {
  siginfo_t exit{};
  ::waitid(P_PIDFD, static_cast<id_t>(process_.pidfd.get()), &exit, WEXITED);
  read_lines();
  exit_watch_.reset();
  process_ = {};
  handlers_.on_exit(exit.si_code == CLD_EXITED ? exit.si_status : protocol::exit_status::of_signal(exit.si_status));
}

}  // namespace mpid

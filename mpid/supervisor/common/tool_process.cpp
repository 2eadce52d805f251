#include "mpid/supervisor/common/tool_process.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <memory>

#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/event/blocking_io.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_answer_bytes = 256 << 20;

std::string program_path(const std::string& name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(name);
}

}  // namespace

ToolProcess::ToolProcess(Loop& loop, std::string name, const std::string& question, std::chrono::milliseconds limit,
                         Done done)
    : loop_(loop), name_(std::move(name)), done_(std::move(done)), timer_(loop) {
  if (const Result<void> started = start(question); !started) {
    timer_.start({}, [this, error = started.error()] { finish(error); });
    return;
  }
  timer_.start(limit, [this, limit] { finish(make_error("it took more than {}", format_duration(limit))); });
  exit_watch_.emplace(loop, child_.pidfd.get()).when_readable([this] { finish(read_answer()); });
}

// The child is reaped on another thread, since a process that reads from a dead file server may be slow to die.
ToolProcess::~ToolProcess() {
  exit_watch_.reset();
  if (!child_.pidfd) return;
  ::syscall(SYS_pidfd_send_signal, child_.pidfd.get(), SIGKILL, nullptr, 0);
  const auto reap = [pidfd = std::make_shared<Fd>(std::move(child_.pidfd))] {
    siginfo_t exit{};
    ::waitid(P_PIDFD, static_cast<id_t>(pidfd->get()), &exit, WEXITED);
  };
  loop_.offload(reap);
}

// Its environment is empty, so that elfutils asks no server for debug information.
Result<void> ToolProcess::start(const std::string& question) {
  const Fd input{::memfd_create("question", MFD_CLOEXEC)};
  answer_.reset(::memfd_create("answer", MFD_CLOEXEC));
  if (!input || !answer_) return errno_error("memfd_create");
  if (Result<void> written = write_blocking(input.get(), question); !written) return written;
  std::string path = program_path(name_);
  char* const arguments[] = {path.data(), nullptr};
  Result<Child> child = start_child(-1, [&] {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    if (::dup2(input.get(), STDIN_FILENO) < 0 || ::dup2(answer_.get(), STDOUT_FILENO) < 0) return;
    ::execve(arguments[0], arguments, arguments + 1);
  });
  if (!child) return child.error();
  child_ = std::move(*child);
  return {};
}

Result<std::string> ToolProcess::read_answer() const {
  Result<std::string> bytes = read_file(fmt::format("/proc/self/fd/{}", answer_.get()), max_answer_bytes);
  if (!bytes || bytes->empty()) return Error{"it gave no answer"};
  return bytes;
}

void ToolProcess::finish(const Result<std::string>& answer) {
  timer_.cancel();
  exit_watch_.reset();
  const Done done = std::move(done_);
  done(answer ? answer : answer.error().context("{}", name_));
}

}  // namespace mpid

#include "mpid/daemon/program_run.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/launch/child_setup.hpp"
#include "mpid/launch/exec_list.hpp"

namespace mpid {
namespace {

constexpr std::size_t kept_output_bytes = 1000;
constexpr std::size_t pipe_bytes = 64 << 10;
constexpr const char* admins_path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// It owns itself until the child is reaped.
class Running {
 public:
  using Done = std::function<void(const Result<void>&)>;

  Running(Loop& loop, ProgramRun run, Done done) : loop_(loop), run_(std::move(run)), done_(std::move(done)) {}

  void start(Containment& containment, std::shared_ptr<Running> self) {
    self_ = std::move(self);
    if (const Result<void> forked = fork(containment); !forked) {
      return deadline_.start({}, [this, forked] {
        report(forked);
        loop_.release_later(std::move(self_));
      });
    }
    output_watch_.emplace(loop_, output_.get());
    read_output();
    exit_watch_.emplace(loop_, child_.pidfd.get()).when_readable([this] { reap(); });
    deadline_.start(run_.timeout, [this] {
      ::kill(-child_.pid, SIGKILL);
      report(make_error("it has not ended within {}", format_duration(run_.timeout)));
    });
  }

 private:
  Result<void> fork(Containment& containment) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) < 0) return errno_error("pipe");
    output_.reset(ends[0]);
    const Fd theirs{ends[1]};
    ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
    run_.variables.emplace_back(admins_path);
    const ExecList command{run_.command};
    const ExecList environment{run_.variables};
    Result<Child> child = containment.start_helper([&] {
      ::setsid();
      reset_signals();
      ::dup2(theirs.get(), STDOUT_FILENO);
      ::dup2(theirs.get(), STDERR_FILENO);
      ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
      close_descriptors_from(STDERR_FILENO + 1);
      if (::chdir("/") == 0 && (!run_.identity || become(*run_.identity)))
        execute(command.pointers(), environment.pointers());
    });
    if (!child) return child.error();
    child_ = std::move(*child);
    return {};
  }

  void read_output() {
    std::string bytes(pipe_bytes, '\0');
    const ssize_t count = ::read(output_.get(), bytes.data(), bytes.size());
    if (count != 0) output_watch_->when_readable([this] { read_output(); });
    tail_.append(bytes, 0, std::max<ssize_t>(count, 0));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kept_output_bytes));
  }

  void reap() {
    siginfo_t exit{.si_code = CLD_EXITED};
    ::waitid(P_PIDFD, static_cast<id_t>(child_.pidfd.get()), &exit, WEXITED);
    deadline_.cancel();
    read_output();
    loop_.release_later(std::move(self_));
    if (exit.si_code == CLD_EXITED && exit.si_status == 0) return report({});
    const std::string_view text = trimmed(tail_);
    report(Error{text.empty() ? "it " + describe_exit(exit, run_.command.front())
                              : printable(trimmed(text.substr(text.rfind('\n') + 1)))});
  }

  void report(const Result<void>& outcome) {
    if (done_) std::exchange(done_, {})(outcome);
  }

  Loop& loop_;
  ProgramRun run_;
  Done done_;
  std::shared_ptr<Running> self_;
  Child child_;
  Fd output_;
  std::string tail_;
  std::optional<Watch> output_watch_;
  std::optional<Watch> exit_watch_;
  Timer deadline_{loop_};
};

}  // namespace

Work run_program(Loop& loop, Containment& containment, ProgramRun run, std::function<void(const Result<void>&)> done) {
  const auto interest = std::make_shared<Lifetime>();
  const auto running = std::make_shared<Running>(loop, std::move(run), interest->guard(std::move(done)));
  running->start(containment, running);
  return interest;
}

}  // namespace mpid

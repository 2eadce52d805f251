#include "mpictl/submit/submitter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <utility>

#include "mpictl/command.hpp"
#include "mpictl/submit/inheritance.hpp"
#include "mpictl/submit/mpir.hpp"
#include "mpictl/submit/terminal_input.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr std::chrono::seconds answer_timeout{20};
constexpr std::chrono::seconds timeout_after_second_interrupt{5};
constexpr unsigned seconds_for_last_message = 3;

void change_mask(int how, int signal) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, signal);
  ::pthread_sigmask(how, &set, nullptr);
}

void end_by_sigterm(int /*alarm*/) {
  (void)std::signal(SIGTERM, SIG_DFL);
  (void)std::raise(SIGTERM);
}

void put_off_sigterm(int /*sigterm*/) {
  (void)std::signal(SIGTERM, SIG_IGN);
  (void)std::signal(SIGALRM, end_by_sigterm);
  ::alarm(seconds_for_last_message);
}

}  // namespace

// Standard error may be a full pipe, and signals must reach the job meanwhile. So another thread prints a notice,
// unless the job ends first.
struct Submitter::Notice {
  void print() {
    std::call_once(printed, [this] { print_message(text); });
  }

  std::string text;
  std::once_flag printed;
};

Result<std::unique_ptr<Submitter>> Submitter::open(Loop& loop) {
  auto submitter = std::make_unique<Submitter>(loop);
  std::vector<int> wanted{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGTSTP};
  std::erase_if(wanted, is_ignored);
  wanted.push_back(SIGCONT);
  Result<std::unique_ptr<SignalWatch>> signals =
      SignalWatch::open(loop, wanted, std::bind_front(&Submitter::take_signal, submitter.get()));
  if (!signals) return signals.error();
  submitter->signals_ = std::move(*signals);
  return submitter;
}

Submitter::Submitter(Loop& loop) : loop_(loop), answer_deadline_(loop) {
  ::pthread_sigmask(SIG_SETMASK, nullptr, &mask_before_);
}

// Unblocks signals, since the last message may block on a full pipe and Ctrl-C must work then. SIGUSR1, SIGUSR2 and
// SIGPIPE stay blocked, as the exit status is settled. SIGTERM is delayed so that the message still appears: the job's
// failure may itself cause it, by ending the singleton that spawned the job.
Submitter::~Submitter() {
  lead_.reset();
  if (signals_) signals_->deliver_pending();
  if (!is_ignored(SIGTERM)) (void)std::signal(SIGTERM, put_off_sigterm);
  ::sigdelset(&mask_before_, SIGALRM);
  ::sigaddset(&mask_before_, SIGUSR1);
  ::sigaddset(&mask_before_, SIGUSR2);
  ::sigaddset(&mask_before_, SIGPIPE);
  ::pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
  for (const std::shared_ptr<Notice>& notice : notices_) notice->print();
}

Result<void> Submitter::submit(Fd lead, const protocol::Submission& submission, Callback done) {
  Result<std::vector<Fd>> streams = share_streams(submission);
  if (!streams) return streams.error();
  submission_ = &submission;
  done_ = std::move(done);
  lead_ = UnixConnection::adopt(loop_, std::move(lead));
  lead_->start({.on_frame = std::bind_front(&Submitter::receive, this),
                .on_closed = [this](const Error&) { finish(); },
                .on_drained = [this] { stop_with_job(); }},
               protocol::max_job_frame_bytes);
  protocol::FromClient message;
  *message.mutable_submission() = submission;
  lead_->send_with(message.SerializeAsString(), std::move(*streams));
  return {};
}

Result<std::vector<Fd>> Submitter::share_streams(const protocol::Submission& submission) {
  std::vector<Fd> streams;
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (!streams.emplace_back(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)))
      return errno_error("share the standard streams");
  }
  // Only this process is under the shell's job control, so it reads the terminal and the job gets a pipe.
  if (submission.streams().input() != protocol::StreamOptions::INPUT_NONE && ::isatty(STDIN_FILENO) != 0) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) < 0) return errno_error("pipe for the terminal's input");
    streams[0].reset(ends[0]);
    terminal_pipe_.reset(ends[1]);
  }
  return streams;
}

protocol::JobResult Submitter::result_or(const std::string& why_none) const {
  if (outcome_.result) return *outcome_.result;
  protocol::JobResult result;
  result.set_exit_status(static_cast<std::uint32_t>(
      outcome_.interrupt != 0 ? protocol::exit_status::of_signal(outcome_.interrupt) : protocol::exit_status::refused));
  result.set_reason(outcome_.lead_silent ? "interrupted, and the job's supervisor does not answer" : why_none);
  return result;
}

void Submitter::receive(const std::string& frame) {
  protocol::ToClient message;
  if (!message.ParseFromString(frame)) {
    finish();
  } else if (frame.empty()) {
    if (!insisting_) answer_deadline_.cancel();
  } else if (message.has_started()) {
    note_start(message.processes());
  } else if (message.has_notice()) {
    notices_.emplace_back(std::make_shared<Notice>())->text = message.notice();
    if (notices_.size() == 1) print_notice();
  } else if (message.has_result()) {
    outcome_.result = message.result();
    finish();
  }
}

void Submitter::note_start(const protocol::ProcessTable& processes) {
  show_ranks_to_debugger(processes, *submission_);
  if (submission_->awaits_debugger()) {
    protocol::FromClient message;
    message.set_debugger_attached(true);
    send(message);
  }
  if (terminal_pipe_) loop_.offload([pipe = terminal_pipe_.release()] { copy_terminal_input(Fd{pipe}); });
}

void Submitter::print_notice() {
  loop_.offload(
      lifetime_, [notice = notices_.front()] { notice->print(); },
      [this] {
        notices_.pop_front();
        if (!notices_.empty()) print_notice();
      });
}

void Submitter::take_signal(int signal) {
  if (!lead_) return;
  protocol::FromClient message;
  if (signal == SIGUSR1 || signal == SIGUSR2) {
    message.set_signal(static_cast<std::uint32_t>(signal));
  } else if (signal == SIGTSTP || signal == SIGCONT) {
    if (signal == SIGCONT && !stopping_) return;
    stopping_ = signal == SIGTSTP;
    message.set_suspend(stopping_);
  } else {
    message.set_interrupt(static_cast<std::uint32_t>(signal));
    interrupt(signal);
  }
  send(message);
}

// A lead that answers ends the job in bounded time. One that is stopped must not keep us for ever.
void Submitter::interrupt(int signal) {
  const bool repeated = outcome_.interrupt != 0;
  if (repeated && (insisting_ || (signal != SIGINT && signal != SIGQUIT))) return;
  if (!repeated) outcome_.interrupt = signal;
  insisting_ = repeated;
  answer_deadline_.start(repeated ? timeout_after_second_interrupt : answer_timeout, [this] {
    outcome_.lead_silent = true;
    finish();
  });
}

// Stops this process after the lead has been told to suspend the job. In an orphaned process group the kernel discards
// SIGTSTP, and the job is resumed.
void Submitter::stop_with_job() {
  if (stopping_) signals_->deliver_pending();  // a script around us stops at once, so `fg` may have come already
  if (!std::exchange(stopping_, false)) return;
  (void)::raise(SIGTSTP);
  change_mask(SIG_UNBLOCK, SIGTSTP);
  change_mask(SIG_BLOCK, SIGTSTP);
  protocol::FromClient message;
  message.set_suspend(false);
  send(message);
}

void Submitter::send(const protocol::FromClient& message) { lead_->send(message.SerializeAsString()); }

void Submitter::finish() {
  lead_.reset();
  answer_deadline_.cancel();
  done_();
}

}  // namespace mpid

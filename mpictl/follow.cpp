#include "mpictl/follow.hpp"

#include <unistd.h>

#include <csignal>
#include <optional>
#include <thread>
#include <utility>

#include "mpictl/command.hpp"
#include "mpictl/daemon_client.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/event/connection.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr std::chrono::seconds timeout{10};  // for mpid to come back, or to learn what became of the lead
constexpr std::chrono::milliseconds retry_delay{200};

class Follower {
 public:
  Follower(const std::string& job, bool with_output) {
    attach_.set_job(job);
    attach_.set_with_output(with_output);
  }

  // A connection ends without a result if the job ended at that instant, or its lead died. Then mpid's record has it.
  Result<protocol::JobResult> await(std::optional<std::chrono::steady_clock::time_point> deadline = {}) {
    while (true) {
      const auto asked_at = std::chrono::steady_clock::now();
      Result<Fd> lead = reach_lead(attach_);
      const bool was_cut_off = !lead && lead.error().error_number() == ECONNRESET;  // as it waited for the job to start
      if (!lead && !was_cut_off && (!deadline || lead.error().error_number() == 0)) return lead.error();
      heard_ = was_cut_off && std::chrono::steady_clock::now() - asked_at > timeout / 2;
      if (lead) listen(std::move(*lead));
      const auto now = std::chrono::steady_clock::now();
      if (!deadline || heard_) deadline = now + timeout;
      const bool may_move = outcome_ && *outcome_ && (*outcome_)->lost_race() && now < *deadline;
      if (outcome_ && !may_move) return *outcome_;
      outcome_.reset();
      if (std::exchange(printed_, false)) print_message("the connection to the job broke, so output may be missing");
      if (now > *deadline) return (lead ? Error{loss_} : lead.error()).context("job {}", attach_.job());
      std::this_thread::sleep_for(retry_delay);
    }
  }

 private:
  void listen(Fd lead) {
    const std::unique_ptr<UnixConnection> connection = UnixConnection::adopt(loop_, std::move(lead));
    connection->start({.on_frame =
                           [&](const std::string& frame) {
                             receive(frame);
                             if (!outcome_) return;
                             connection->pause_reading(true);
                             loop_.stop();
                           },
                       .on_closed = [this](const Error&) { loop_.stop(); }},
                      protocol::max_job_frame_bytes);
    loop_.run();
  }

  void receive(const std::string& frame) {
    protocol::ToClient message;
    if (!message.ParseFromString(frame)) return;
    if (message.has_lost()) {
      loss_ = message.lost();
      return;
    }
    heard_ |= !message.has_result();
    if (message.has_output() && attach_.with_output()) {
      print(message.output());
    } else if (message.has_notice()) {
      print_message(message.notice());
    } else if (message.has_result()) {
      message.mutable_result()->set_error_line_open(line_open_);
      outcome_ = message.result();
    }
  }

  void print(const protocol::Output& output) {
    printed_ = true;
    const int descriptor = output.is_error() ? STDERR_FILENO : STDOUT_FILENO;
    if (output.is_error() || ::isatty(descriptor) != 0) line_open_ = !output.data().ends_with('\n');
    const Result<void> written = write_blocking(descriptor, output.data());
    if (!written) outcome_ = written.error().context("standard {}", output.is_error() ? "error" : "output");
  }

  protocol::Attach attach_;
  Loop loop_;
  std::optional<Result<protocol::JobResult>> outcome_;
  std::string loss_ = "its supervisor closed the connection";
  bool heard_ = false;
  bool printed_ = false;
  bool line_open_ = false;
};

extern "C" void leave_job_alone(int signal) {
  constexpr std::string_view message = "mpictl: interrupted; the job goes on, and 'mpictl cancel' ends it\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, message.data(), message.size());
  ::_exit(protocol::exit_status::of_signal(signal));
}

}  // namespace

Result<Fd> reach_lead(const protocol::Attach& attach) {
  Result<Fd> daemon = find_keeper_of(attach.job());
  if (!daemon) return daemon;
  protocol::Request request;
  *request.mutable_attach() = attach;
  if (const Result<protocol::Reply> reply = ask_daemon(*daemon, std::move(request)); !reply) return reply.error();
  return daemon;
}

Result<protocol::JobResult> await_result(const std::string& job, bool with_output) {
  return Follower{job, with_output}.await();
}

Result<protocol::JobResult> await_record(const std::string& job) {
  return Follower{job, /*with_output=*/false}.await(std::chrono::steady_clock::now() + timeout);
}

int report_result(const protocol::JobResult& result) {
  if (!result.reason().empty()) {
    if (result.error_line_open()) (void)write_blocking(STDERR_FILENO, "\n");
    print_message(result.reason());
  }
  return static_cast<int>(result.exit_status());
}

void leave_jobs_on_interrupt() {
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) < 0 || action.sa_handler == SIG_IGN) continue;
    action.sa_handler = leave_job_alone;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER);  // a second one works even if the message blocks
    ::sigaction(signal, &action, nullptr);
  }
}

}  // namespace mpid

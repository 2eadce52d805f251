#pragma once

#include <csignal>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "mpid/event/connection.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/event/signals.hpp"
#include "mpid/protocol/job.pb.h"

namespace mpid {

// mpictl's side of job.proto: it hands the lead the job and our streams, and stands in for the job in the shell.
class Submitter {
 public:
  struct Outcome {
    std::optional<protocol::JobResult> result;  // none if the lead is gone, or has not answered an interrupt
    int interrupt = 0;                          // the signal, if we got one
    bool lead_silent = false;
  };

  // From now until the destructor, signals are forwarded to the job and do not act on this process.
  static Result<std::unique_ptr<Submitter>> open(Loop& loop);
  explicit Submitter(Loop& loop);
  ~Submitter();

  // `done` comes once, when outcome() is final. The submission must live until then.
  Result<void> submit(Fd lead, const protocol::Submission& submission, Callback done);
  const Outcome& outcome() const { return outcome_; }
  protocol::JobResult result_or(const std::string& why_none) const;

 private:
  struct Notice;

  Result<std::vector<Fd>> share_streams(const protocol::Submission& submission);
  void receive(const std::string& frame);
  void note_start(const protocol::ProcessTable& processes);
  void print_notice();
  void take_signal(int signal);
  void interrupt(int signal);
  void stop_with_job();
  void send(const protocol::FromClient& message);
  void finish();

  Loop& loop_;
  sigset_t mask_before_{};
  std::unique_ptr<SignalWatch> signals_;
  std::unique_ptr<UnixConnection> lead_;
  const protocol::Submission* submission_ = nullptr;
  Fd terminal_pipe_;
  bool stopping_ = false;
  bool insisting_ = false;  // after a second interrupt
  Timer answer_deadline_;
  Outcome outcome_;
  Callback done_;
  std::deque<std::shared_ptr<Notice>> notices_;  // the first is being printed
  Lifetime lifetime_;
};

}  // namespace mpid

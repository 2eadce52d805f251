// The lead's state machine. It decides, and does no I/O: Lead gives it each event and carries out the Orders.
//
//   waiting     for the submission, for cores, and for every node's supervisor to connect
//   starting    the nodes check the programs and start the ranks
//   running     every rank has been executed
//   ending      the nodes have been told to terminate; any of the phases above can lead here
//   flushing    every node has finished or is lost, and the last output is being written
//   reported    mpid and the followers have the result; only the submitter still waits for output
//   done        the submitter has the result too
//
// A job never returns to an earlier phase. The first cause that the lead learns of sets the exit status.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "mpid/supervisor/common/messages.hpp"

namespace mpid {

enum class Phase : std::uint8_t { waiting, starting, running, ending, flushing, reported, done };

std::string_view name_of(Phase phase);

class JobState {
 public:
  // What the lead must do after an event, in this order.
  struct Orders {
    std::optional<std::chrono::milliseconds> output_wait;  // from now on, wait at most this long for a slow reader
    std::optional<int> terminate;  // tell every node to end the job with this signal; 0 if the ranks have ended
    bool final_survey = false;     // find out what the ranks are doing, and then call final_survey_ended()

    bool operator==(const Orders&) const = default;
  };

  // What other parts of the lead add to the result.
  struct Remarks {
    std::string advice;         // appended to the reason of a failure
    std::string unread_output;  // what was dropped because its reader was too slow
    bool all_nodes_connected = true;
  };

  explicit JobState(std::function<void(Phase)> on_phase = [](Phase) {}) : on_phase_(std::move(on_phase)) {}

  Phase phase() const { return phase_; }
  bool is_ending() const { return phase_ >= Phase::ending; }
  bool has_run() const { return has_run_; }
  bool awaits_output() const { return phase_ == Phase::flushing || phase_ == Phase::reported; }
  std::optional<std::string_view> why_no_inspection() const;
  protocol::JobResult result(const Remarks& remarks) const;

  // The start.
  void submitted(std::chrono::milliseconds grace);
  [[nodiscard]] bool try_start(bool has_cores, bool all_nodes_connected);  // true once: the nodes get the plan now
  void ranks_started();

  // What ends a job. `running` names the ranks that still run, and may be empty.
  [[nodiscard]] Orders all_ranks_ended() { return {.terminate = terminate(0)}; }
  [[nodiscard]] Orders fail(const Cause& cause);
  void fail_after_finalize(const Cause& cause) { record(cause); }  // sets the exit status, and ends no rank
  [[nodiscard]] Orders cancel(const Cause& cause);
  [[nodiscard]] Orders interrupt(int signal, const std::string& running);  // mpictl has got that signal
  [[nodiscard]] Orders time_out(std::chrono::milliseconds timeout, const std::string& running);
  [[nodiscard]] Orders final_survey_ended(const std::string& findings);
  [[nodiscard]] Orders submitter_lost();
  [[nodiscard]] Orders node_lost(const std::string& node, bool output_complete, const std::function<Cause()>& explain);
  [[nodiscard]] Orders output_failed(const Error& why, const std::string& own_node);

  // The end.
  void all_nodes_gone() { advance(Phase::flushing); }
  [[nodiscard]] bool try_report() { return advance(Phase::reported); }  // true once: mpid and the followers are told
  void finish() { advance(Phase::done); }

 private:
  bool advance(Phase phase);
  void record(const Cause& cause);
  std::optional<int> terminate(int signal);
  std::string with_progress(const std::string& reason, const std::string& running) const;

  std::function<void(Phase)> on_phase_;
  Phase phase_ = Phase::waiting;
  std::chrono::milliseconds grace_{};
  bool submitted_ = false;
  bool has_run_ = false;    // the job has been in the phase `running`
  bool signalled_ = false;  // the ranks have been sent a signal that ends them
  std::optional<Cause> cause_;
  std::string lost_output_;  // the first loss of output that the cause does not mention
};

}  // namespace mpid

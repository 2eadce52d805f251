#include "mpid/supervisor/lead/job_state.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "mpid/base/quantity.hpp"
#include "mpid/supervisor/common/wording.hpp"

namespace mpid {
namespace {

namespace status = protocol::exit_status;
using std::chrono::milliseconds;

constexpr std::chrono::seconds output_wait_without_submitter{1};

}  // namespace

std::string_view name_of(Phase phase) {
  constexpr std::array names{"waiting", "starting", "running", "ending", "flushing", "reported", "done"};
  return names[static_cast<std::size_t>(phase)];
}

std::optional<std::string_view> JobState::why_no_inspection() const {
  if (phase_ == Phase::running) return std::nullopt;
  return is_ending() ? "the job is ending" : "the job has not started yet";
}

protocol::JobResult JobState::result(const Remarks& remarks) const {
  protocol::JobResult result = make_result(cause_.value_or(Cause{}));
  std::string& reason = *result.mutable_reason();
  if (result.exit_status() != 0 && !remarks.advice.empty()) reason += "; " + remarks.advice;
  for (const std::string& loss : {lost_output_, remarks.unread_output}) {
    if (!loss.empty()) reason.insert(std::min(reason.find('\n'), reason.size()), "; " + loss);
  }
  // mpictl submits such a job again, which is safe because no rank starts before all nodes are connected.
  result.set_lost_race(cause_ && cause_->lost_race() && !remarks.all_nodes_connected);
  return result;
}

void JobState::submitted(milliseconds grace) {
  submitted_ = true;
  grace_ = grace;
}

bool JobState::try_start(bool has_cores, bool all_nodes_connected) {
  return submitted_ && has_cores && all_nodes_connected && advance(Phase::starting);
}

void JobState::ranks_started() { has_run_ |= advance(Phase::running); }

JobState::Orders JobState::fail(const Cause& cause) {
  record(cause);
  return {.terminate = terminate(SIGTERM)};
}

JobState::Orders JobState::cancel(const Cause& cause) {
  // systemctl signals a whole scope at once, so a rank may die of the signal before its supervisor reports it.
  if (cause_ && !cause_->cancelled() && cause.cancelled() && cause_->exit_status() == cause.exit_status()) {
    cause_.reset();
  }
  record(cause);
  if (cause.at_once()) return {.output_wait = milliseconds{}, .terminate = terminate(SIGKILL)};
  return {.output_wait = grace_, .terminate = terminate(SIGTERM)};
}

// Ctrl-C reaches the ranks as it is. It kills a job that is already ending for some cause.
JobState::Orders JobState::interrupt(int signal, const std::string& running) {
  const bool from_keyboard = signal == SIGINT || signal == SIGQUIT;
  if (from_keyboard && is_ending() && cause_) return {.output_wait = milliseconds{}, .terminate = terminate(SIGKILL)};
  record(make_cancellation(status::of_signal(signal), with_progress("interrupted by " + signal_name(signal), running)));
  return {.output_wait = grace_, .terminate = terminate(from_keyboard ? signal : SIGTERM)};
}

// The cause and the limit on output apply before the survey, since the job may end in another way while that runs.
JobState::Orders JobState::time_out(milliseconds timeout, const std::string& running) {
  const Cause cause =
      make_failure(status::timed_out, with_progress("timed out after " + format_duration(timeout), running));
  if (phase_ != Phase::running || cause_) return cancel(cause);
  record(cause);
  return {.output_wait = grace_, .final_survey = true};
}

JobState::Orders JobState::final_survey_ended(const std::string& findings) {
  if (is_ending() || !cause_) return {};
  cause_->mutable_reason()->append(findings);
  return {.output_wait = grace_, .terminate = terminate(SIGTERM)};
}

JobState::Orders JobState::submitter_lost() {
  record(make_cancellation(status::of_signal(SIGTERM), "the mpictl that submitted the job has gone"));
  return {.output_wait = output_wait_without_submitter, .terminate = terminate(SIGTERM)};
}

JobState::Orders JobState::node_lost(const std::string& node, bool output_complete,
                                     const std::function<Cause()>& explain) {
  if (!cause_) return fail(explain());
  if (has_run_ && !output_complete && lost_output_.empty()) {
    lost_output_ = fmt::format("node {} was then lost, so some of its output may be missing", node);
  }
  return {.terminate = terminate(SIGTERM)};
}

// A reader that has closed its pipe, as `head` does, wants no more output. So that is not reported as a loss.
JobState::Orders JobState::output_failed(const Error& why, const std::string& own_node) {
  const bool closed = why.error_number() == EPIPE;
  if (cause_ && !closed && lost_output_.empty()) lost_output_ = "output was lost: " + why.message();
  return fail(
      make_failure(closed ? status::of_signal(SIGPIPE) : status::refused, why.context("node {}", own_node).message()));
}

// Returns whether the phase has changed.
bool JobState::advance(Phase phase) {
  if (phase <= phase_) return false;
  phase_ = phase;
  on_phase_(phase);
  return true;
}

void JobState::record(const Cause& cause) {
  if (!cause_) cause_ = cause;
}

// Returns the signal if the nodes need to be told. The ranks get one signal that they can handle, and after that only
// SIGKILL, so that a second event does not interrupt a handler that is writing a checkpoint.
std::optional<int> JobState::terminate(int signal) {
  if (is_ending() && signal != SIGKILL && (signalled_ || signal == 0)) return std::nullopt;
  signalled_ = signal != 0;
  advance(Phase::ending);
  return signal;
}

std::string JobState::with_progress(const std::string& reason, const std::string& running) const {
  if (!has_run_) return reason + "; the job had not started yet";
  return running.empty() ? reason : reason + "; " + running;
}

}  // namespace mpid

#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "mpid/supervisor/common/debug_log.hpp"
#include "mpid/supervisor/common/role.hpp"
#include "mpid/supervisor/common/starter_link.hpp"
#include "mpid/supervisor/lead/followers.hpp"
#include "mpid/supervisor/lead/hangs/deadlock_detector.hpp"
#include "mpid/supervisor/lead/job_report.hpp"
#include "mpid/supervisor/lead/job_state.hpp"
#include "mpid/supervisor/lead/loss_explainer.hpp"
#include "mpid/supervisor/lead/mpi_chooser.hpp"
#include "mpid/supervisor/lead/nodes/node_links.hpp"
#include "mpid/supervisor/lead/pmi_exchange.hpp"
#include "mpid/supervisor/lead/process_table.hpp"
#include "mpid/supervisor/lead/streams/job_input.hpp"
#include "mpid/supervisor/lead/streams/job_output.hpp"
#include "mpid/supervisor/lead/universe.hpp"
#include "mpid/supervisor/lead/worlds/coordinator.hpp"

namespace mpid {

// The supervisor that takes a job from its submission to its result. It does the I/O, and
// leaves the decisions to JobState (the phases), Coordinator (the worlds) and FailurePolicy (what counts as a failure).
class Lead final : public Role {
 public:
  Lead(Loop& loop, const protocol::Assignment& assignment, StarterLink& starter, const MakeOwnNode& make_own_node,
       Fd client);

  void cancel(const Cause& cause) override;
  void receive_order(const protocol::ToSupervisor& order, Fd client) override;

 private:
  // The start.
  void listen_for_members();
  void add_follower(std::unique_ptr<Connection> connection, bool with_output);
  void note_readers(std::uint32_t count);
  void take_detached_submission();
  Result<void> take_submission(protocol::Submission submission, std::vector<Fd> streams);
  void take_streams(Fd input, Fd output, Fd error);
  void hand_input_to_own_rank();
  Result<void> start_clock();
  void set_variable(std::string_view name, std::string_view value);
  void launch_if_ready();
  void choose_mpi();
  void open_output();
  void announce_start();
  void tell_client_started();
  void feed_input();

  // While it runs.
  void receive_from_client(const std::string& frame);
  void receive_from_node(std::uint32_t node, protocol::ToLead message);
  Result<void> follow_mpi(std::uint32_t node, const protocol::ToLead& message);
  void tell_time(std::uint32_t node, std::int64_t asked_at_ns);
  void pass_notice(const std::string& text);
  void tell_user(const std::string& text);
  void brief(std::uint32_t node);
  void release_for_debugger();
  void signal_ranks(int signal);
  void suspend(bool suspended);
  void inspect(const protocol::Inspect& request, Followers::Reply reply);
  void report_deadlock(const DeadlockDetector::Findings& findings);

  // The end.
  void time_out(std::chrono::milliseconds timeout);
  void lose_client();
  void lose_node(std::uint32_t node, const Error& why);
  bool outlives(std::uint32_t node) const;
  void go_on_without(std::uint32_t node, const Error& why);
  void report_loss(const Cause& cause);
  void fail(const Cause& cause) { carry_out(state_.fail(cause)); }
  void carry_out(const JobState::Orders& orders);
  void terminate(int signal);
  void write_report();
  void begin_flushing();
  void finish_if_flushed();
  protocol::JobResult result() const;
  void report_result();

  void enable_log();
  void run_after(std::chrono::milliseconds delay, Callback callback);

  Loop& loop_;
  const protocol::Assignment& assignment_;
  StarterLink& starter_;
  DebugLog log_;
  JobState state_;
  std::unique_ptr<UnixConnection> client_;
  Followers followers_;
  NodeLinks nodes_;
  Coordinator coordinator_;
  Universe universe_;
  ProcessTableBuilder processes_;
  DeadlockDetector deadlock_detector_;
  MpiChooser chooser_;
  PmiExchange pmi_{nodes_, assignment_};
  JobReport report_;
  JobOutput output_;
  Fd unhanded_input_;
  std::optional<JobInput> input_;

  std::optional<protocol::Submission> submission_;
  protocol::JobPlan plan_;
  OnDeadlock on_deadlock_{};
  OnFailure on_failure_{};
  MpiChoice mpi_setting_{};
  Timer timeout_;
  std::list<Timer> delays_;
  Timer last_reader_{loop_};  // runs while the lead waits only for the reader of the output
  LossExplainer loss_explainer_{loop_, assignment_, starter_, nodes_};
  bool suspended_ = false;
  std::uint32_t missing_readers_ = assignment_.readers();
  std::vector<std::string> early_notices_;  // for a detached job's files, once those are open
  bool reason_written_ = false;
  Repeated<protocol::NodeUsage> usage_;
  std::set<std::uint32_t> outlived_nodes_;
  std::vector<std::string> losses_;
  std::size_t loss_count_ = 0;
};

}  // namespace mpid

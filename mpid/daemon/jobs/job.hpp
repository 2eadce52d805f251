// One job on this node: its record, its supervisor, and the sweep after it. supervision.proto has the messages.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpid/config/configuration.hpp"
#include "mpid/daemon/health/drain.hpp"
#include "mpid/daemon/health/health.hpp"
#include "mpid/daemon/jobs/core_queue.hpp"
#include "mpid/daemon/jobs/record_store.hpp"
#include "mpid/event/connection.hpp"
#include "mpid/launch/supervisor_process.hpp"

namespace mpid {

class Job;

struct JobContext {
  Loop& loop;
  const Configuration& configuration;
  Containment& containment;
  RecordStore& records;
  const CoreQueue& cores;
  Health& health;
  Drain& drain;
  std::function<void(Job&)> on_started;  // a lead's ranks run
  std::function<void(Job&)> on_ended;    // it has a result
  std::function<void(Job&)> on_stuck;
  std::function<void(Job&)> on_gone;

  // The job's name in the containment.
  std::string enclosure_name(const std::string& job) const;
  std::string session_top(const std::string& job) const;
};

class Job {
 public:
  enum class Phase : std::uint8_t { starting, supervised, sweeping, stuck, gone };

  Job(const JobContext& context, protocol::Record record, Lease cores);

  // Call exactly one of these four first.
  void start(protocol::Assignment assignment, Fd client);  // what depends on this node is added to the assignment
  void start_through_client(protocol::Assignment assignment, Fd client);  // see Reply.caller_starts_lead
  void adopt(Fd control);
  void close_without_supervisor(const std::string& reason);

  void cancel(const protocol::Cancel& cancel);  // and kills the supervisor, if that does not end the job
  void cancel_with_node_grace(const protocol::Cancel& cancel);  // with no more than the node's own grace
  void signal(std::uint32_t number);
  void follow(Fd client, bool with_output);
  void ask_for_port();
  void keep_to_cpus();  // that its cores allow now

  // For a lead that spawns on further nodes.
  std::function<void(const protocol::FromSupervisor&)> on_growth;
  void answer(const protocol::ToSupervisor& message);
  void set_nodes(google::protobuf::RepeatedPtrField<protocol::JobNode> nodes);

  // While the lead is held.
  protocol::Record& held_record() { return record_; }  // whose placement may change
  void save(RecordStore::Done done) { context_.records.save(record_, std::move(done)); }
  void wait_for(const std::string& what);
  void release(Lease cores);  // the record is no longer `held` once the lead has been told

  [[nodiscard]] Work observe(Callback on_change) { return observers_.add(std::move(on_change)); }
  const protocol::Record& record() const { return record_; }
  const protocol::JobInfo& info() const { return record_.part().job(); }
  const std::string& id() const { return info().id(); }
  bool is_lead() const { return record_.role() == protocol::Assignment::LEAD; }
  bool has_ended() const { return info().has_result(); }
  Phase phase() const { return phase_; }
  std::optional<std::uint32_t> port() const { return port_; }  // the supervisor's; 0 if it cannot listen
  std::chrono::steady_clock::duration age() const { return std::chrono::steady_clock::now() - created_; }

 private:
  struct Prepared;
  struct Follower {
    Fd client;
    bool with_output;
  };

  using OnOutcome = std::function<void(const Result<void>&)>;

  bool runs_ranks() const { return record_.part().ranks() > 0 && !record_.held(); }
  bool may_run_ranks() const;
  protocol::JobInfo& mutable_info() { return *record_.mutable_part()->mutable_job(); }
  const NodeSettings& settings() const { return context_.configuration.settings.node; }
  static Result<Prepared> prepare(const RecordFiles& files, const protocol::Record& record,
                                  const std::string& data_network);
  void begin(protocol::Assignment assignment, Fd client, void (Job::*start_supervisor)());
  void run_prolog(bool for_ranks, OnOutcome done);
  void run_hook(const char* setting, const std::string& program, std::chrono::milliseconds timeout, OnOutcome done);
  void spawn();
  void hand_to_client();
  protocol::Assignment take_assignment();
  void follow_start(std::string_view where);
  void assign(Result<SupervisorProcess::Started> started);
  void fail_to_start(const Error& why);
  void supervise(Fd control);
  void catch_up();
  void announce_wait();
  void pass_on_followers();
  void send(const protocol::ToSupervisor& message, std::vector<Fd> descriptors = {});
  void receive(const std::string& frame);
  void mark_running();
  void note_start();
  void send_release();
  void watch_timeout();
  std::chrono::milliseconds grace() const;
  void enforce_after(std::chrono::milliseconds delay);
  void kill_supervisor();
  void sample_usage();
  void note_usage();
  void sweep(const std::string& reason);
  void remove_remains(const protocol::JobResult& result);
  void end(const protocol::JobResult& result);
  void note_cores();
  void changed();

  const JobContext& context_;
  protocol::Record record_;
  Lease cores_;
  Phase phase_ = Phase::starting;
  std::chrono::steady_clock::time_point created_ = std::chrono::steady_clock::now();
  SupervisorProcess process_;
  bool is_our_child_ = false;
  bool is_adopted_ = false;
  bool has_lost_race_ = false;
  bool needs_epilog_ = false;
  bool has_cpus_of_rank_ = false;  // the supervisor has been given them
  CpuList cpus_;                   // of its cpuset; empty while it has none
  protocol::NodeUsage usage_;      // as last seen in its cgroup
  std::unique_ptr<UnixConnection> control_;
  std::optional<std::uint32_t> port_;

  // Kept until there is a supervisor to pass them to.
  protocol::Assignment assignment_;
  RecordFiles::Handles handles_;
  Fd client_;
  std::vector<Follower> followers_;

  Work step_;
  Work hook_;
  Timer timeout_;
  Timer enforcement_;
  Timer sampling_;
  std::chrono::steady_clock::time_point end_of_grace_;
  Observers observers_;
};

}  // namespace mpid

// The jobs on this node, and the history of those that have ended.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "mpid/daemon/jobs/history.hpp"
#include "mpid/daemon/jobs/job.hpp"
#include "mpid/launch/job_id.hpp"

namespace mpid {

class JobTable {
 public:
  static constexpr std::size_t max_jobs_of_user = 1000;  // on one node at a time, relays among them

  using Jobs = std::map<std::string, std::shared_ptr<Job>>;

  JobTable(Loop& loop, const Configuration& configuration, Containment& containment, CoreQueue& cores, Health& health,
           Drain& drain);

  // Takes up the jobs from before a restart, and sweeps what has no supervisor. It blocks, but not for long on
  // session_root.
  Result<void> recover();
  void reconfigure();

  std::string next_id() { return ids_.next(); }
  void skip_past(const std::string& id) { ids_.skip_past(id); }
  Result<void> check_room(const protocol::Account& account) const;
  std::shared_ptr<Job> add(protocol::Record record, Lease cores);  // not yet started

  const Jobs& live() const { return live_; }
  std::shared_ptr<Job> find(const std::string& job) const;
  bool has_traces_of(const std::string& job) const { return live_.contains(job) || records_.is_busy_with(job); }
  Result<protocol::JobInfo> describe(const std::string& job) const;  // live or not; of a member's, only its part
  protocol::Answer::Keeper role_in(const protocol::JobInfo& job) const;
  protocol::JobList list(bool with_ended) const;

  // For the detached jobs that this node took.
  void remember(const protocol::JobInfo& ended, RecordStore::Done done = {});
  void count_start(std::chrono::steady_clock::duration launch_time);
  void count_end(protocol::JobInfo::State state) { ++counts_.mutable_jobs_by_state()->at(state); }

  protocol::Metrics metrics() const;

  bool is_settled() const;  // no start, sweep or write is under way
  [[nodiscard]] Work observe(Callback on_change) { return observers_.add(std::move(on_change)); }
  void notify_observers() const { observers_.notify(context_.loop); }

 private:
  using Sessions = std::map<std::string, std::uint32_t>;  // their owners, by path

  Result<Sessions> await_sessions();
  void recover_sessions(const Sessions& sessions);
  void recover_job(const std::string& job, const Sessions& sessions);
  protocol::Record guess_record(const std::string& job, const Sessions& sessions) const;
  protocol::JobInfo describe(const Job& job) const;
  void ended(const Job& job);
  void gone(const Job& job);
  const NodeSettings& settings() const { return context_.configuration.settings.node; }

  CoreQueue& cores_;
  RecordStore records_;
  JobContext context_;
  History history_;
  JobIds ids_;
  Fd lock_;
  std::string boot_id_;
  Jobs live_;
  protocol::Metrics counts_;
  Observers observers_;
  Work session_search_;
};

}  // namespace mpid

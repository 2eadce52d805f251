// The jobs on this node, and the history of those that it took.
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

  JobTable(Loop& loop, const Configuration& configuration, Containment& containment, CoreQueue& cores);

  // Takes up the jobs from before a restart, and sweeps what has no supervisor. It blocks.
  Result<void> recover();
  void reconfigure();

  std::string next_id() { return ids_.next(); }
  Result<void> check_room(const protocol::Account& account) const;
  std::shared_ptr<Job> add(protocol::Record record, Lease cores);  // not yet started

  const Jobs& live() const { return live_; }
  std::shared_ptr<Job> find(const std::string& job) const;
  bool has_traces_of(const std::string& job) const { return live_.contains(job) || records_.is_busy_with(job); }
  Result<protocol::JobInfo> describe(const std::string& job) const;  // one that this node took, live or not
  protocol::JobList list(bool with_ended) const;
  protocol::Metrics metrics() const;

  bool is_settled() const;  // no start, sweep or write is under way
  [[nodiscard]] Work observe(Callback on_change) { return observers_.add(std::move(on_change)); }
  void notify_observers() const { observers_.notify(context_.loop); }

 private:
  void recover_job(const std::string& job);
  protocol::Record guess_record(const std::string& job) const;
  void started(const Job& job);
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
};

}  // namespace mpid

// The detached jobs and arrays that this node took, until they end. Their records are in state_dir/queue, and outlast a
// reboot.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "mpid/daemon/detached/submitted.hpp"

namespace mpid {

class DetachedJob;
class JobArray;

class DetachedJobs {
 public:
  static constexpr std::size_t max_jobs_of_user = 10000;
  static constexpr std::size_t max_bytes_of_user = std::size_t{256} << 20;  // of arguments and environments

  using Jobs = std::map<std::string, std::shared_ptr<Submitted>>;

  DetachedJobs(const Node& node, Loop& loop, const std::string& state_dir);

  Result<void> recover();              // blocks
  void pause() { is_paused_ = true; }  // no further job starts
  bool is_paused() const { return is_paused_; }
  bool are_settled() const;

  Result<std::shared_ptr<Submitted>> submit(protocol::Record record);
  void cancel(const std::string& job, const protocol::Cancel& cancel, bool hurried);

  const Jobs& live() const { return live_; }
  std::shared_ptr<Submitted> find(std::string_view job) const;
  std::optional<protocol::JobInfo> describe(const std::string& job) const;  // also a task that is not made yet
  void list(protocol::JobList& list) const;
  void count(protocol::Metrics& metrics) const;

  // For the jobs themselves.
  RecordStore& store() { return store_; }
  std::shared_ptr<DetachedJob> add_job(protocol::Record record, bool is_accepted);
  void note_change(const DetachedJob& job);
  void retire(Submitted& ended, bool into_history);

 private:
  std::shared_ptr<Submitted> add(protocol::Record record, bool is_accepted);
  std::shared_ptr<JobArray> array_of(const std::string& task) const;

  const Node& node_;
  RecordStore store_;
  Jobs live_;
  bool is_paused_ = false;
};

}  // namespace mpid

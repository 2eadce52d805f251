// An array on the node that took it. Only its next task waits for cores; the later ones are just a number.
#pragma once

#include <map>
#include <memory>

#include "mpid/daemon/detached/detached_job.hpp"

namespace mpid {

class JobArray final : public Submitted {
 public:
  using Submitted::Submitted;

  void adopt(const DetachedJob& task);  // from before a restart
  void advance_soon();
  void note_end(const DetachedJob& task, Callback on_saved);

  // For a task that is not made yet.
  std::optional<protocol::JobInfo> describe_later_task(std::uint32_t index) const;
  void cancel_later_task(std::uint32_t index, const protocol::Cancel& cancel);

 private:
  void proceed() override;
  void stop() override;
  void advance();
  void pass(const DetachedJob& task);
  void make_next_task();
  void show_progress();
  void count_failure(const protocol::JobInfo& task);
  protocol::JobResult summary() const;
  protocol::JobInfo describe_task(std::uint32_t index) const;
  const protocol::Array& array() const { return record_.submit().array(); }
  std::uint32_t position_of(const DetachedJob& task) const;

  std::map<std::uint32_t, const DetachedJob*> tasks_;  // that have not ended, by position
  bool has_begun_ = false;
  Timer advancing_{node_.loop};
};

}  // namespace mpid

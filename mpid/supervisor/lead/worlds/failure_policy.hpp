#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "mpid/event/loop.hpp"
#include "mpid/supervisor/common/messages.hpp"
#include "mpid/supervisor/lead/nodes/job_nodes.hpp"
#include "mpid/supervisor/lead/worlds/world.hpp"

namespace mpid {

// Decides which exits, aborts and broken links of ranks are a failure of the job, and words the cause.
class FailurePolicy {
 public:
  struct Handlers {
    std::function<void(const Cause&)> on_fatal;  // the job must end
    std::function<void(const Cause&)> on_late;   // after MPI_Finalize: it sets the status, and ends no rank
    std::function<void(std::chrono::milliseconds, Callback)> run_after;
  };

  FailurePolicy(JobNodes& nodes, const Worlds& worlds, Handlers handlers);

  // The caller updates `worlds` before it reports an event.
  void rank_ended(const World& world, const protocol::RankEnded& ended);
  void check_all_can_join(const World& world);
  void program_exited(const protocol::RankId& rank);
  void rank_aborted(const protocol::RankAborted& aborted);
  void link_failed(const protocol::RankLinkFailed& failure);
  void probe_answered();

  std::string describe_running() const;  // "rank 0 on node n1 and 3 more were still running", or nothing
  std::string describe_warning(const protocol::RankText& warning) const;

 private:
  std::string describe(const protocol::RankId& rank) const;
  std::size_t running_ranks() const;

  JobNodes& nodes_;
  const Worlds& worlds_;
  Handlers handlers_;
  bool awaits_wrapper_ = false;  // an MPI program has exited, and the script around it has not yet
  std::optional<Cause> broken_link_;
  std::optional<Cause> pending_abort_;  // delayed, since it may be the symptom of another rank's death
  // World and rank of each rank that has aborted during that delay.
  std::set<std::pair<std::uint32_t, std::uint32_t>> aborters_;
};

}  // namespace mpid

#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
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
    std::function<void(const Cause&)> on_loss;  // a death that the job outlives, for the user
  };
  // What the other ranks are told of those.
  struct Losses {
    std::function<void(std::uint32_t world, std::uint32_t rank)> add;  // it may be there already
    std::function<bool(std::uint64_t world_id, std::uint32_t rank)> contains;
  };

  FailurePolicy(JobNodes& nodes, const Worlds& worlds, Handlers handlers, Losses losses);

  bool job_goes_on = false;  // on_failure=continue

  // The caller updates `worlds` before it reports an event.
  void rank_ended(const World& world, const protocol::RankEnded& ended);
  void check_all_can_join(const World& world);
  void program_exited(const protocol::RankId& rank);
  void rank_aborted(const protocol::RankAborted& aborted);
  void rank_crashed(const protocol::RankCrashed& crashed);
  void link_failed(const protocol::RankLinkFailed& failure);
  void probe_answered(std::uint32_t node);
  void note_loss(const Cause& cause);
  void stop();  // nodes then report no more ends
  void all_ranks_ended();

  std::string describe_running() const;  // "rank 0 on node n1 and 3 more were still running", or nothing
  std::string describe_warning(const protocol::RankText& warning) const;

 private:
  std::string describe(const protocol::RankId& rank) const;
  std::size_t running_ranks() const;
  std::optional<Cause> death_in(const World& world, const protocol::RankEnded& ended) const;
  Cause failure_to_join(const World& world, const protocol::RankId& absent) const;
  Cause with_backtrace(Cause cause, const protocol::RankId& rank) const;
  Cause early_end_of_program(const protocol::RankId& rank) const;

  JobNodes& nodes_;
  const Worlds& worlds_;
  Handlers handlers_;
  Losses losses_;
  bool awaits_wrapper_ = false;  // an MPI program has exited, and the script around it has not yet
  struct BrokenLink {
    Cause cause;
    std::uint32_t node = 0;                                     // of the peer
    std::vector<std::pair<std::uint64_t, std::uint32_t>> ends;  // as for Losses
  };
  std::list<BrokenLink> broken_links_;  // in the order of their probes
  std::optional<Cause> first_loss_;
  std::size_t survivors_ = 0;  // that have ended
  // By world, the ranks that have exited in good order, by the rounds that they completed. Only if the job goes on.
  std::map<std::uint32_t, std::multimap<std::uint32_t, protocol::RankId>> exits_;
  std::optional<Cause> pending_abort_;  // delayed, since it may be the symptom of another rank's death
  // World and rank of each rank that has aborted during that delay.
  std::set<std::pair<std::uint32_t, std::uint32_t>> aborters_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Cause> unexplained_losses_;  // known to the ranks, not to the user
  std::map<std::pair<std::uint32_t, std::uint32_t>, Cause> lone_aborts_;         // until those ranks have ended
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> backtraces_;    // likewise
};

}  // namespace mpid

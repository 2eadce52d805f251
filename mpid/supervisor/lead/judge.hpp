#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "mpid/supervisor/lead/roster.hpp"
#include "mpid/supervisor/lead/world.hpp"
#include "mpid/supervisor/messages.hpp"

namespace mpid {

// Decides which of the things that ranks do are the job's failure, and words the cause.
class Judge {
 public:
  struct Handlers {
    std::function<void(const Cause&)> on_fatal;  // the job must end
    std::function<void(const Cause&)> on_late;   // after MPI_Finalize: it sets the status, and kills nobody
  };

  Judge(Loop& loop, Roster& roster, const Worlds& worlds, Handlers handlers);

  // `worlds` already counts each event.
  void rank_ended(const World& world, const protocol::RankEnded& ended);
  void check_attendance(const World& world);
  void rank_deserted(const protocol::RankId& rank);
  void rank_aborted(const protocol::RankAborted& aborted);
  void link_failed(const protocol::RankLinkFailed& failure);
  void probe_answered();

  std::string describe_running() const;  // "rank 0 on node n1 and 3 more were still running", or nothing
  std::string word(const protocol::RankText& warning) const;

 private:
  std::string describe(const protocol::RankId& rank) const;
  std::size_t running_ranks() const;

  Roster& roster_;
  const Worlds& worlds_;
  Handlers handlers_;
  Timer desertion_timer_;
  Timer link_timer_;
  std::optional<Cause> broken_link_;
  Timer abort_timer_;
  std::optional<Cause> doubted_abort_;                          // while it may yet turn out to be a symptom
  std::set<std::pair<std::uint32_t, std::uint32_t>> aborters_;  // world and rank of each that has aborted meanwhile
};

}  // namespace mpid

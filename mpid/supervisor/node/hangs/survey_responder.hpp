#pragma once

#include <map>
#include <optional>
#include <set>

#include "mpid/supervisor/node/hangs/lookup.hpp"
#include "mpid/supervisor/node/hangs/mpi_ranks.hpp"

namespace mpid {

// Answers the lead's Survey for one node: asks each sleeping rank for a snapshot, has call sites and stacks looked up,
// and sends a RankStatus for each rank. A new survey replaces the one under way.
class SurveyResponder {
 public:
  SurveyResponder(const JobContext& job, MpiRanks& mpi_ranks);

  void begin(protocol::Survey survey, std::map<RankKey, pid_t> running);
  void cancel();

 private:
  void ask(MpiRanks::Rank& rank) const;
  void take_snapshot(RankKey key, std::string_view snapshot);
  void await_snapshots();
  void look_up();
  void take_found(const Result<protocol::Found>& found);
  void report();

  const JobContext& job_;
  MpiRanks& mpi_ranks_;
  protocol::Survey survey_;
  MpiRanks::Clock::time_point deadline_;
  std::map<RankKey, pid_t> pids_;  // of the MPI program, where a script has started one
  std::map<RankKey, protocol::RankStatus> statuses_;
  std::set<RankKey> awaited_;
  Timer timer_;
  std::optional<LookupProcess> lookup_;
};

}  // namespace mpid

#include "libmpi/coll/shared_team.hpp"

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/losses.hpp"

namespace mpid::coll {

std::vector<transport::ProcessIndex> processes_of(const Team& team) {
  std::vector<transport::ProcessIndex> processes(team.size);
  for (int member = 0; member < team.size; ++member) processes[member] = team[member].process;
  return processes;
}

// A member that has finished the call before its death has seen all that we wait for.
ErrorCode SharedTeam::verdict_on(int first, int end) const {
  const ErrorCode verdict = schedule_->verdict();
  if (verdict != ErrorCode::success || !comm::has_failed_member(schedule_->communicator())) return verdict;
  for (int member = first; member < end; ++member) {
    if (p2p::is_lost(team_[member].process)) return ErrorCode::proc_failed;
  }
  return ErrorCode::success;
}

// The members are now in different rounds, so the memory can serve no further collective.
void SharedTeam::fail_for(ErrorCode verdict) const {
  if (serves_others) {
    p2p::abort_job(bootstrap::ended_by_mpid_status,
                   "a communicator was revoked during a collective, which takes the setting on_failure=continue");
  }
  schedule_->fail_for(verdict);
}

}  // namespace mpid::coll

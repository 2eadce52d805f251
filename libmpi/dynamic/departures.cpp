#include "libmpi/dynamic/departures.hpp"

#include <utility>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/comm/partner.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/p2p/progress.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::dynamic {
namespace {

std::optional<transport::ProcessIndex> find_partner_that_has_left(p2p::Explain explain) {
  if (!p2p::others_may_leave()) return std::nullopt;
  p2p::Needs needs;
  explain(needs);
  const bool may_end_otherwise = needs.open_ended || (needs.only_one && needs.list.size() > 1);
  if (may_end_otherwise || (needs.revocable && p2p::has_other_threads())) return std::nullopt;
  for (const p2p::Need& need : needs.list) {
    const std::optional<transport::ProcessIndex> partner = comm::partner_of(need);
    if (partner && p2p::has_left(*partner)) return partner;
  }
  return std::nullopt;
}

}  // namespace

// The partner's last messages may have arrived since our last progress. So the job ends only when a second call finds
// the same partner gone in the same wait.
void end_job_if_partner_has_left(p2p::Explain explain) {
  static std::pair<std::uint64_t, std::optional<transport::ProcessIndex>> previous;
  const std::optional<transport::ProcessIndex> partner = find_partner_that_has_left(explain);
  const std::pair found{vitals->sleeping_wait.load(), partner};
  if (std::exchange(previous, found) != found || !partner) return;
  const transport::ProcessId id = p2p::id_of(*partner);
  p2p::abort_job(bootstrap::ended_by_mpid_status,
                 fmt::format("{} waits for rank {}{}, which has exited", current_call != nullptr ? current_call : "MPI",
                             id.rank, id.world == p2p::welcome().world ? "" : " of another world"));
}

}  // namespace mpid::dynamic

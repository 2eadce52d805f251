// When a job can never finish. Both proofs take two surveys, of which the second begins after the first has ended.
//
// Standstill. Every rank of some worlds answers both surveys from the same wait, with nothing to do and no frame sent
// or received in between. So there was an instant at which all of them were idle. All frames sent by then had been
// received, and each rank has since looked again at the shared memory that it watches. Nothing else can wake them,
// unless a rank has another thread that may call MPI, waits for something outside, or is connected to a world that is
// not among them.
//
// Finalized peer. A rank waits for one that is in MPI_Finalize, and so starts nothing more, and no frame is on its way
// between the two. Neither other ranks nor other threads can end that wait, unless it is one that they may cancel.
#pragma once

#include <optional>
#include <vector>

#include "mpid/supervisor/lead/hangs/survey_result.hpp"

namespace mpid {

struct Deadlock {
  RankKey waiter;        // where an explanation starts
  std::size_t wait = 0;  // index in its Snapshot::waits
  std::size_t need = 0;  // index in that wait's needs
};

// The ranks whose traffic a second survey must report; or nothing, if no second survey could prove a deadlock.
std::optional<std::vector<wire::Process>> find_suspects(const SurveyResult& first);

std::optional<Deadlock> prove_deadlock(const SurveyResult& first, const SurveyResult& second);

}  // namespace mpid

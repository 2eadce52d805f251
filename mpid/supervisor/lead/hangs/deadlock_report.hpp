#pragma once

#include <cstdint>
#include <string>

#include "mpid/supervisor/lead/hangs/proof.hpp"

namespace mpid {

// A message has the headline, a line for each group of ranks, and the cure.
struct DeadlockReport {
  std::string headline;        // who waits for whom
  std::vector<RankKey> named;  // in the headline
  std::string hint;            // or empty
};

DeadlockReport explain_deadlock(const SurveyResult& survey, const Deadlock& deadlock, std::uint64_t eager_limit_bytes);

}  // namespace mpid

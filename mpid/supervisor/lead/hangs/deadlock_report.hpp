#pragma once

#include <cstdint>
#include <string>

#include "mpid/supervisor/lead/hangs/proof.hpp"

namespace mpid {

// The user's message consists of the headline, a line for each group of ranks, and the hint.
struct Buffering {
  std::uint64_t eager_limit_bytes = 0;
  bool is_off = false;  // by --check
};

struct DeadlockReport {
  std::string headline;        // who waits for whom
  std::vector<RankKey> named;  // the ranks that the headline names
  std::string hint;            // or empty
};

DeadlockReport explain_deadlock(const SurveyResult& survey, const Deadlock& deadlock, const Buffering& buffering);

}  // namespace mpid

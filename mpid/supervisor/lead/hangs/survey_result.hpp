#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mpid/base/snapshot.hpp"
#include "mpid/supervisor/common/rank_key.hpp"

namespace mpid {

struct SurveyedRank {
  const wire::Wait* wait() const { return snapshot ? &snapshot->waits.front() : nullptr; }

  std::string node;
  protocol::RankStatus status;
  std::optional<wire::Snapshot> snapshot;  // with at least one wait
};

// What one survey has found in the whole job.
struct SurveyResult {
  void add(const std::string& node, protocol::RankStatus status);
  // These two find only the ranks of worlds from which some snapshot has come.
  std::optional<RankKey> key_of(const wire::Process& process) const;
  const SurveyedRank* find(const wire::Process& process) const;

  std::map<RankKey, SurveyedRank> ranks;
  std::map<std::uint64_t, std::uint32_t> world_numbers;  // by the id that ranks use
  std::vector<std::string> silent_nodes;
};

}  // namespace mpid

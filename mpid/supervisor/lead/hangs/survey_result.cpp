#include "mpid/supervisor/lead/hangs/survey_result.hpp"

#include "mpid/base/wire_codec.hpp"

namespace mpid {

void SurveyResult::add(const std::string& node, protocol::RankStatus status) {
  SurveyedRank& surveyed = ranks[mpid::key_of(status.rank())];
  Result<wire::Snapshot> snapshot = wire::decode_fields<wire::Snapshot>(status.snapshot());
  if (snapshot && !snapshot->waits.empty() && status.in_mpi()) {
    world_numbers[snapshot->world] = status.rank().world();
    surveyed.snapshot = std::move(*snapshot);
  }
  status.clear_snapshot();
  surveyed.node = node;
  surveyed.status = std::move(status);
}

std::optional<RankKey> SurveyResult::key_of(const wire::Process& process) const {
  const auto number = world_numbers.find(process.world);
  if (number == world_numbers.end() || process.rank >= wire::Process::unknown) return std::nullopt;
  return RankKey{number->second, process.rank};
}

const SurveyedRank* SurveyResult::find(const wire::Process& process) const {
  const std::optional<RankKey> key = key_of(process);
  const auto found = key ? ranks.find(*key) : ranks.end();
  return found == ranks.end() ? nullptr : &found->second;
}

}  // namespace mpid

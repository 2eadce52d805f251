#include "mpid/supervisor/common/wording.hpp"

#include <fmt/core.h>

#include <cstring>
#include <vector>

#include "mpid/base/text.hpp"

namespace mpid {

std::string describe_rank(std::uint32_t world, std::uint32_t rank, std::string_view node) {
  if (world == 0) return fmt::format("rank {} on node {}", rank, node);
  return fmt::format("rank {} of spawned world {} on node {}", rank, world, node);
}

std::string describe_ranks(std::span<const std::uint32_t> ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + format_ranges(ranks);
}

std::string describe_key(RankKey key) { return describe_keys({&key, 1}); }

std::string describe_keys(std::span<const RankKey> keys) {
  std::vector<std::uint32_t> ranks;
  for (const RankKey key : keys) ranks.push_back(key.rank);
  const std::uint32_t world = keys.front().world;
  return describe_ranks(ranks) + (world == 0 ? "" : fmt::format(" of spawned world {}", world));
}

std::string describe_last_call(std::string_view call, bool under_way) {
  if (call.empty()) return {};
  return (under_way ? " in " : " outside MPI, after ") + printable(call);
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

}  // namespace mpid

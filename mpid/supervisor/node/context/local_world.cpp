#include "mpid/supervisor/node/context/local_world.hpp"

#include <algorithm>
#include <unordered_map>

#include "mpid/supervisor/common/messages.hpp"

namespace mpid {

void JobContext::fail(const Error& why) const {
  protocol::ToLead message;
  *message.mutable_cancel() = make_refusal(why.context("node {}", assignment.node()));
  send(std::move(message));
}

LocalWorld::LocalWorld(protocol::WorldPlan world_plan)
    : plan(std::move(world_plan)), node_of_rank(unfold_layout(plan.blocks())) {
  std::unordered_map<std::uint32_t, std::uint32_t> renumbered;
  for (std::uint32_t rank = 0; rank < size(); ++rank) {
    std::uint32_t& node = node_of_rank[rank];
    if (node == plan.node()) ranks.push_back(rank);
    node = renumbered.try_emplace(node, renumbered.size()).first->second;
  }
}

std::uint32_t LocalWorld::program_of(std::uint32_t rank) const {
  int program = 0;
  for (; program + 1 < plan.programs_size() && rank >= plan.programs(program).ranks(); ++program) {
    rank -= plan.programs(program).ranks();
  }
  return static_cast<std::uint32_t>(program);
}

std::optional<std::size_t> LocalWorld::local_rank_of(std::uint32_t rank) const {
  const auto found = std::lower_bound(ranks.begin(), ranks.end(), rank);
  if (found == ranks.end() || *found != rank) return std::nullopt;
  return found - ranks.begin();
}

}  // namespace mpid

#include "mpid/supervisor/lead/loss_explainer.hpp"

#include <string>
#include <vector>

#include "mpid/base/quantity.hpp"
#include "mpid/supervisor/common/wording.hpp"

namespace mpid {

LossExplainer::LossExplainer(Loop& loop, const protocol::Assignment& assignment, const StarterLink& starter,
                             const NodeLinks& nodes)
    : assignment_(assignment), starter_(starter), nodes_(nodes), stalls_(loop, node_timeout_of(assignment)) {}

std::optional<Cause> LossExplainer::own_stall(std::uint32_t node) {
  const auto stall = stalls_.recent_stall();
  if (!stall) return std::nullopt;
  return make_refusal(fmt::format("the job's supervisor on node {} stood still for {}, so node {} gave the job up",
                                  assignment_.node(), format_duration(*stall), nodes_.name(node)));
}

// A member that we could not take in knows only that its connection was reset.
std::optional<Cause> LossExplainer::own_shortage() const {
  const Result<void> shortage = nodes_.shortage();
  if (shortage || nodes_.complete()) return std::nullopt;
  return make_refusal(shortage.error().context("node {}", assignment_.node()));
}

Cause LossExplainer::explain(std::uint32_t node, const Error& why, Phase phase) {
  if (const std::optional<Cause> shortage = own_shortage()) return *shortage;
  if (const std::optional<Cause> stall = own_stall(node)) return *stall;
  // It is our daemon that has the members started.
  if (phase == Phase::waiting && starter_.was_lost() && !assignment_.has_slurm()) {
    return make_refusal(fmt::format("node {}: mpid closed the connection before it answered, and node {} never joined",
                                    assignment_.node(), nodes_.name(node)));
  }
  std::vector<std::uint32_t> ranks;
  for (int rank = 0; rank < assignment_.node_of_rank_size(); ++rank) {
    if (assignment_.node_of_rank(rank) == node) ranks.push_back(static_cast<std::uint32_t>(rank));
  }
  const std::string its_ranks = ranks.empty() ? "spawned ranks" : describe_ranks(ranks);
  return make_refusal(fmt::format("lost node {} with {}: {}", nodes_.name(node), its_ranks, why.message()));
}

}  // namespace mpid

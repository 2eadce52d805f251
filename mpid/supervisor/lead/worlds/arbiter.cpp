#include "mpid/supervisor/lead/worlds/arbiter.hpp"

#include <algorithm>

#include "mpid/base/wire_codec.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t max_rounds = UINT32_MAX;
constexpr std::size_t max_members = std::size_t{1} << 21;
constexpr std::size_t max_remembered_interruptions = 4096;  // only to send each once

}  // namespace

void Arbiter::announce_loss(const World& world, const std::vector<std::uint32_t>& ranks) {
  lost_[world.id].insert(ranks.begin(), ranks.end());
  protocol::ToNode message;
  protocol::Loss& loss = *message.mutable_loss();
  loss.set_number(++last_loss_);
  loss.set_world(world.number);
  loss.set_world_id(world.id + (world.latest_joiner ? world.latest_joiner->round() : 0));
  loss.mutable_ranks()->Add(ranks.begin(), ranks.end());
  nodes_.broadcast(message);
  for (auto entry = agreements_.begin(); entry != agreements_.end();) {
    std::erase_if(entry->second.awaited, [this](const Process& each) { return is_lost(each.first, each.second); });
    entry = settle(entry->second) ? agreements_.erase(entry) : std::next(entry);
  }
}

bool Arbiter::is_lost(std::uint64_t world_id, std::uint32_t rank) const {
  const auto after = lost_.upper_bound(world_id);
  if (after == lost_.begin()) return false;
  const auto& [id, ranks] = *std::prev(after);
  return world_id - id <= max_rounds && ranks.contains(rank);
}

void Arbiter::pass_on(const std::string& interruption) {
  if (interruptions_.size() == max_remembered_interruptions) interruptions_.clear();
  if (!interruptions_.insert(interruption).second) return;
  protocol::ToNode message;
  message.set_interruption(interruption);
  nodes_.broadcast(message);
}

void Arbiter::take_proposal(const World& world, const protocol::RankText& message) {
  const Result<wire::Proposal> proposal = wire::decode_fields<wire::Proposal>(message.text());
  if (!proposal) return;
  const auto [entry, is_new] = agreements_.try_emplace(proposal->id);
  Agreement& agreement = entry->second;
  wire::Decision& decision = agreement.decision;
  if (is_new) {
    decision = {.id = proposal->id, .bits = UINT64_MAX, .acknowledged = UINT32_MAX};
    std::size_t members = 0;
    for (const wire::Proposal::Run& run : proposal->members) {
      for (std::uint32_t rank = run.first; rank - run.first < run.count && ++members <= max_members; ++rank) {
        if (!is_lost(run.world, rank)) agreement.awaited.emplace(run.world, rank);
      }
    }
  }
  const protocol::RankId& rank = message.rank();
  agreement.awaited.erase({world.id + rank.round(), rank.rank()});
  agreement.waiting.emplace_back(world.node_of_rank[rank.rank()], rank);
  if (!agreement.is_decided) {
    decision.bits &= proposal->bits;
    decision.acknowledged = std::min(decision.acknowledged, proposal->acknowledged);
    agreement.is_decided = proposal->has_all_bits;
  }
  if (settle(agreement)) agreements_.erase(entry);
}

// A decision from a proposal that has all bits names no loss, since every member has contributed.
bool Arbiter::settle(Agreement& agreement) {
  if (!agreement.is_decided && !agreement.awaited.empty()) return false;
  if (!std::exchange(agreement.is_decided, true)) agreement.decision.last_loss = last_loss_;
  protocol::ToNode message;
  message.mutable_decision()->set_text(wire::encode_fields(agreement.decision));
  for (const auto& [node, rank] : std::exchange(agreement.waiting, {})) {
    *message.mutable_decision()->mutable_rank() = rank;
    nodes_.send(node, message);
  }
  return agreement.awaited.empty();
}

}  // namespace mpid

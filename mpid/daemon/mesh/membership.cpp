#include "mpid/daemon/mesh/membership.hpp"

#include <utility>

namespace mpid {
namespace {

bool outranks(const protocol::NodeState& one, const protocol::NodeState& other) {
  return std::pair{one.sequence(), one.down()} > std::pair{other.sequence(), other.down()};
}

}  // namespace

Membership::Membership(const std::string& own_name, std::uint64_t incarnation) : own_name_(own_name) {
  protocol::NodeState& own = states_[own_name];
  own.set_name(own_name);
  own.set_incarnation(incarnation);
  own.set_sequence(incarnation);
}

void Membership::publish(protocol::NodeState own) {
  protocol::NodeState& current = states_.at(own_name_);
  own.set_name(own_name_);
  own.set_incarnation(current.incarnation());
  own.set_sequence(current.sequence() + 1);
  current = std::move(own);
  news_.insert(own_name_);
}

Membership::Change Membership::merge(const protocol::NodeState& heard) {
  const auto [found, is_first] = states_.try_emplace(heard.name());
  protocol::NodeState& known = found->second;
  if (!is_first && !outranks(heard, known)) return Change::none;
  news_.insert(heard.name());
  if (heard.name() == own_name_) {
    known.set_sequence(heard.sequence() + 1);
    return Change::none;
  }
  const bool was_down = is_first || known.down();
  const bool restarted = !is_first && known.incarnation() != heard.incarnation();
  known = heard;
  if (heard.down()) return was_down ? Change::details : Change::went_down;
  if (was_down) return Change::came_up;
  return restarted ? Change::restarted : Change::details;
}

void Membership::declare_down(const std::string& node, const std::string& reason) {
  if (!is_up(node)) return;
  protocol::NodeState& state = states_.at(node);
  state.set_down(true);
  state.set_reason(reason);
  news_.insert(node);
}

void Membership::forget(const std::string& node) {
  states_.erase(node);
  news_.erase(node);
}

const protocol::NodeState* Membership::find(const std::string& node) const {
  const auto found = states_.find(node);
  return found == states_.end() ? nullptr : &found->second;
}

bool Membership::is_up(const std::string& node) const {
  const protocol::NodeState* state = find(node);
  return state != nullptr && !state->down();
}

protocol::Gossip Membership::take_news() {
  protocol::Gossip gossip;
  for (const std::string& node : std::exchange(news_, {})) *gossip.add_nodes() = states_.at(node);
  return gossip;
}

protocol::Gossip Membership::everything() const {
  protocol::Gossip gossip;
  for (const auto& [node, state] : states_) *gossip.add_nodes() = state;
  return gossip;
}

}  // namespace mpid

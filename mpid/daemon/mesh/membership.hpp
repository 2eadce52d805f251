// What this daemon believes of every node, and which of it is news. It does no input or output.
#pragma once

#include <map>
#include <set>
#include <string>

#include "mpid/protocol/mesh.pb.h"

namespace mpid {

class Membership {
 public:
  enum class Change : std::uint8_t { none, details, went_down, came_up, restarted };

  // `incarnation` should exceed every sequence of the daemon's earlier lives, as the time does. If not, it catches up.
  Membership(const std::string& own_name, std::uint64_t incarnation);

  void publish(protocol::NodeState own);  // name, sequence and incarnation are set here
  // Keeps the later of two states. What is said of this node and would outrank its own word is refuted.
  Change merge(const protocol::NodeState& heard);
  void declare_down(const std::string& node, const std::string& reason);
  void forget(const std::string& node);

  const std::string& own_name() const { return own_name_; }
  const protocol::NodeState& own() const { return states_.at(own_name_); }
  const protocol::NodeState* find(const std::string& node) const;  // null if nothing was heard of it
  bool is_up(const std::string& node) const;

  bool has_news() const { return !news_.empty(); }
  protocol::Gossip take_news();
  protocol::Gossip everything() const;

 private:
  std::string own_name_;
  std::map<std::string, protocol::NodeState> states_;
  std::set<std::string> news_;
};

}  // namespace mpid

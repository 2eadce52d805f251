// This daemon's view of every node's state, and which changes are still to be gossiped. It does no I/O.
#pragma once

#include <map>
#include <set>
#include <string>

#include "mpid/protocol/mesh.pb.h"

namespace mpid {

class Membership {
 public:
  enum class Change : std::uint8_t { none, details, went_down, came_up, restarted };

  // `incarnation` should exceed every sequence number of the daemon's earlier runs, as the current time does. If it
  // does not, merge() raises the sequence.
  Membership(const std::string& own_name, std::uint64_t incarnation);

  void publish(protocol::NodeState own);  // name, sequence and incarnation are set here
  // Keeps the later of two states. A later state about this node itself is refuted, by raising our own sequence above
  // it.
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

// How busy the nodes are: what this node publishes of that, and what it makes of the others' news.
//
// A node reports the jobs that run on it. But all nodes hear each piece of news, so a job on all of them would cost the
// square of their number. A wide job is therefore reported by the node that took it, for as long as that one is up.
#pragma once

#include <map>
#include <string>

#include "mpid/daemon/node.hpp"

namespace mpid {

struct NodeLoad {
  bool operator==(const NodeLoad&) const = default;

  void add(const NodeLoad& more);

  std::uint64_t slots = 0;                               // that jobs have or wait for
  std::uint64_t waiting_slots = 0;                       // of those
  std::map<std::uint32_t, std::uint64_t> slots_of_user;  // complete only where there is a max_user_slots
  bool contended = false;                                // jobs must queue for its cores
  std::uint64_t gpus = 0;                                // as `slots`; a shared one counts for each of its ranks
  std::uint64_t waiting_gpus = 0;
};
using NodeLoads = std::map<std::string, NodeLoad>;

void describe_load(const Node& node, protocol::NodeState& own_state);
NodeLoads loads_of_all(const Node& node);

}  // namespace mpid

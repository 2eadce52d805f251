// All nodes as this one sees them at one moment.
#pragma once

#include <vector>

#include "mpid/daemon/load.hpp"

namespace mpid {

struct NodeView {
  bool is_up() const { return info.state() == protocol::NodeInfo::UP; }

  protocol::NodeInfo info;
  protocol::Terms terms;
  NodeLoad load;
  std::uint64_t drain_ms = 0;  // of the latest order for it
};
using ClusterView = std::vector<NodeView>;  // as the nodes setting lists them

ClusterView view_of(const Node& node);
protocol::NodeList list_nodes(const Node& node);

}  // namespace mpid

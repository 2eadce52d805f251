#include "libmpi/coll/team.hpp"

#include <algorithm>

#include "libmpi/p2p/processes.hpp"

namespace mpid::coll {
namespace {

bool on_one_node(const comm::Group& group) {
  for (int rank = 1; rank < group.size(); ++rank) {
    if (p2p::node_of(group.process(rank)) != p2p::node_of(group.process(0))) return false;
  }
  return true;
}

}  // namespace

Placement::Placement(const comm::Communicator& communicator)
    : Object(ObjectKind::group),
      everyone_{.group = &communicator.group(), .size = communicator.size(), .self = communicator.rank()} {
  // Processes of different worlds do not know each other's nodes, so they treat the communicator as flat.
  if (!communicator.group().spans_worlds()) {
    if (on_one_node(communicator.group())) {
      everyone_.crowded = p2p::welcome().crowded;
      everyone_.on_one_node = true;
      shares_memory_ = !communicator.is_inter() && p2p::shares_memory(everyone_[everyone_.around(1)].process);
    } else if (const GroupNodes& nodes = GroupNodes::of(communicator.group()); nodes.largest_size > 1) {
      nodes_ = &nodes;
    }
  }
  peers_ = everyone_;
  if (communicator.is_inter()) {
    peers_ = {.group = &communicator.peers(), .size = communicator.peer_count(), .self = -1, .remote = true};
  }
}

Hierarchy Placement::hierarchy(int root) const {
  const int node = nodes_->node_of(everyone_.self);
  const int roots_node = nodes_->node_of(root);
  const std::vector<int>& here = nodes_->neighbours;
  const auto member = [&](int rank) { return static_cast<int>(std::ranges::lower_bound(here, rank) - here.begin()); };
  return {.node = {.group = everyone_.group,
                   .ranks = here.data(),
                   .size = static_cast<int>(here.size()),
                   .self = member(everyone_.self),
                   .crowded = p2p::welcome().crowded,
                   .on_one_node = true},
          .leader = node == roots_node ? member(root) : 0,
          .leaders = {.group = everyone_.group,
                      .ranks = nodes_->leaders.data(),
                      .size = node_count(),
                      .self = node,
                      .substituted = roots_node,
                      .substitute = root},
          .root = roots_node};
}

}  // namespace mpid::coll

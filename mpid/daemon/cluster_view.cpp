#include "mpid/daemon/cluster_view.hpp"

#include <algorithm>

namespace mpid {
namespace {

// An order counts before its node has heard of it.
void apply(const protocol::DrainOrder& order, NodeView& view) {
  if (order.time_ms() <= view.drain_ms) return;
  view.drain_ms = order.time_ms();
  if (order.reason().empty()) return;
  protocol::NodeInfo& info = view.info;
  if (info.state() == protocol::NodeInfo::DOWN) return info.set_reason(info.reason() + "; drained: " + order.reason());
  info.set_state(protocol::NodeInfo::DRAINED);
  info.set_reason(order.reason());
}

}  // namespace

ClusterView view_of(const Node& node) {
  NodeLoads loads = loads_of_all(node);
  std::map<std::string, protocol::DrainOrder> orders;
  ClusterView cluster;
  for (const std::string& name : node.mesh.nodes()) {
    const protocol::NodeState state = node.mesh.state_of(name);
    NodeView& view = cluster.emplace_back(NodeView{{}, state.terms(), std::move(loads[name]), state.drain_ms()});
    if (!state.has_terms()) view.terms.set_cores(state.slots());
    view.info.set_name(name);
    view.info.set_state(state.down()      ? protocol::NodeInfo::DOWN
                        : state.drained() ? protocol::NodeInfo::DRAINED
                                          : protocol::NodeInfo::UP);
    view.info.set_slots(state.slots());
    view.info.set_used_slots(view.load.slots - view.load.waiting_slots);
    view.info.set_waiting_slots(view.load.waiting_slots);
    view.info.set_gpus(view.terms.gpus());
    view.info.set_used_gpus(std::min<std::uint64_t>(view.load.gpus - view.load.waiting_gpus, view.terms.gpus()));
    view.info.set_waiting_gpus(view.load.waiting_gpus);
    view.info.set_version(state.version());
    view.info.set_reason(state.reason());
    for (const protocol::DrainOrder& order : state.drain_orders()) {
      if (order.time_ms() > orders[order.node()].time_ms()) orders[order.node()] = order;
    }
  }
  for (NodeView& view : cluster) {
    if (const auto order = orders.find(view.info.name()); order != orders.end()) apply(order->second, view);
  }
  return cluster;
}

protocol::NodeList list_nodes(const Node& node) {
  protocol::NodeList list;
  for (NodeView& view : view_of(node)) *list.add_nodes() = std::move(view.info);
  return list;
}

}  // namespace mpid

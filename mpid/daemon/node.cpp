#include "mpid/daemon/node.hpp"

#include "mpid/base/build_info.hpp"

namespace mpid {

protocol::NodeState Node::own_state() const {
  protocol::NodeState state;
  state.set_version(build_info::version);
  state.set_slots(cores.slots());
  state.set_contended(cores.is_contended());
  for (const auto& [origin, slots] : cores.slots_by_origin()) {
    protocol::Load& load = *state.add_loads();
    load.set_origin(origin);
    load.set_slots(slots);
  }
  state.set_reason(drain.reason());
  for (const auto& [id, job] : jobs.live()) {
    if (job->phase() == Job::Phase::stuck) state.set_reason(fmt::format("a process of job {} cannot be killed", id));
  }
  state.set_drained(!state.reason().empty());
  return state;
}

// Other nodes report their load with a delay. The slots of the jobs that this node took are counted here instead, so
// jobs that a script submits in quick succession are placed correctly.
protocol::NodeList Node::list_nodes() const {
  std::map<std::string, std::uint64_t> used_slots = jobs.slots_by_node();
  protocol::NodeList list;
  for (const std::string& name : mesh.nodes()) {
    const protocol::NodeState state = mesh.state_of(name);
    for (const protocol::Load& load : state.loads()) {
      if (load.origin() != mesh.own_name() && !state.down()) used_slots[name] += load.slots();
    }
    protocol::NodeInfo& node = *list.add_nodes();
    node.set_name(name);
    node.set_state(state.down()      ? protocol::NodeInfo::DOWN
                   : state.drained() ? protocol::NodeInfo::DRAINED
                                     : protocol::NodeInfo::UP);
    node.set_slots(state.slots());
    node.set_used_slots(used_slots[name]);
    node.set_version(state.version());
    node.set_reason(state.reason());
  }
  return list;
}

}  // namespace mpid

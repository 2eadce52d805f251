#include "mpid/daemon/node.hpp"

#include "mpid/base/build_info.hpp"
#include "mpid/daemon/load.hpp"

namespace mpid {

protocol::NodeState Node::own_state() const {
  protocol::NodeState state;
  state.set_version(build_info::version);
  state.set_slots(cores.slots());
  describe_load(*this, state);
  state.set_reason(drain.reason());
  for (const auto& [id, job] : jobs.live()) {
    if (job->phase() == Job::Phase::stuck) state.set_reason(fmt::format("a process of job {} cannot be killed", id));
  }
  state.set_drained(!state.reason().empty());
  return state;
}

protocol::NodeList Node::list_nodes() const {
  const NodeLoads loads = loads_of_all(*this);
  protocol::NodeList list;
  for (const std::string& name : mesh.nodes()) {
    const protocol::NodeState state = mesh.state_of(name);
    protocol::NodeInfo& node = *list.add_nodes();
    node.set_name(name);
    node.set_state(state.down()      ? protocol::NodeInfo::DOWN
                   : state.drained() ? protocol::NodeInfo::DRAINED
                                     : protocol::NodeInfo::UP);
    node.set_slots(state.slots());
    node.set_used_slots(loads.at(name).used_slots);
    node.set_contended(loads.at(name).contended);
    node.set_version(state.version());
    node.set_reason(state.reason());
  }
  return list;
}

}  // namespace mpid

#include "mpid/daemon/load.hpp"

#include <algorithm>
#include <utility>

namespace mpid {
namespace {

void add(NodeLoad& load, std::uint64_t slots, bool contended) {
  load.used_slots += slots;
  load.contended |= contended;
}

NodeLoads loads_of_jobs_taken(const Node& node, bool only_wide) {
  NodeLoads loads;
  for (const auto& [id, job] : node.jobs.live()) {
    const protocol::Part& part = job->record().part();
    if (!job->is_lead() || job->has_ended() || (only_wide && part.tree_width() == 0)) continue;
    for (const protocol::JobNode& member : job->info().nodes()) {
      add(loads[member.name()], CoreRequest{member.ranks(), part.cores_per_rank()}.slots(), job->info().dedicated());
    }
  }
  return loads;
}

void describe_wide_jobs(const Node& node, protocol::NodeState& state) {
  NodeLoads loads = loads_of_jobs_taken(node, true);
  if (loads.empty()) return;
  NodeLoad previous;
  for (const std::string& name : node.mesh.nodes()) {
    const NodeLoad load = loads[name];
    const bool begins_run = std::exchange(previous, load) != load;
    if (load.used_slots == 0) continue;
    protocol::WideLoad& run = begins_run ? *state.add_wide_loads() : *state.mutable_wide_loads()->rbegin();
    if (begins_run) run.set_first_node(name);
    run.set_nodes(run.nodes() + 1);
    run.set_slots(load.used_slots);
    run.set_contended(load.contended);
  }
}

}  // namespace

void describe_load(const Node& node, protocol::NodeState& own_state) {
  NodeLoads by_origin;
  for (const Lease& lease : node.cores.leases()) {
    if (!lease->is_wide || !node.mesh.is_up(lease->origin))
      add(by_origin[lease->origin], lease->request.slots(), lease->request.dedicated);
  }
  own_state.set_contended(!node.settings().oversubscribe);
  for (const auto& [origin, of_origin] : by_origin) {
    protocol::Load& load = *own_state.add_loads();
    load.set_origin(origin);
    load.set_slots(of_origin.used_slots);
    if (of_origin.contended) own_state.set_contended(true);
  }
  describe_wide_jobs(node, own_state);
}

// Other nodes report with a delay. The jobs that this node took are counted here instead, so jobs that a script submits
// in quick succession are placed correctly.
NodeLoads loads_of_all(const Node& node) {
  NodeLoads loads = loads_of_jobs_taken(node, false);
  const std::vector<std::string>& names = node.mesh.nodes();
  std::map<std::string_view, std::size_t> places;
  for (const std::string& name : names) places.emplace(name, places.size());
  for (const std::string& name : names) {
    const protocol::NodeState state = node.mesh.state_of(name);
    add(loads[name], 0, state.contended());
    if (state.down()) continue;
    for (const protocol::Load& load : state.loads()) {
      if (load.origin() != node.mesh.own_name()) add(loads[name], load.slots(), false);
    }
    for (const protocol::WideLoad& run : state.wide_loads()) {
      const auto first = places.find(run.first_node());
      if (name == node.mesh.own_name() || first == places.end()) continue;
      for (std::size_t place = first->second; place < std::min(first->second + run.nodes(), names.size()); ++place)
        add(loads[names[place]], run.slots(), run.contended());
    }
  }
  add(loads[node.mesh.own_name()], 0, node.cores.is_contended());
  return loads;
}

}  // namespace mpid

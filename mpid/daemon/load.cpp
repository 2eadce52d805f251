#include "mpid/daemon/load.hpp"

#include <algorithm>
#include <utility>

#include "mpid/daemon/detached/detached_jobs.hpp"

namespace mpid {
namespace {

NodeLoad load_of(std::uint32_t uid, std::uint64_t slots, std::uint64_t gpus, bool waiting, bool dedicated) {
  return {slots, waiting ? slots : 0, {{uid, slots}}, dedicated, gpus, waiting ? gpus : 0};
}

NodeLoads loads_of_jobs_taken(const Node& node, bool only_wide) {
  NodeLoads loads;
  const auto count = [&](const protocol::Part& part, bool waiting) {
    const protocol::JobInfo& job = part.job();
    if (job.has_result() || (only_wide && part.tree_width() == 0)) return;
    for (const protocol::JobNode& member : job.nodes()) {
      const std::uint64_t slots = CoreRequest{member.ranks(), part.cores_per_rank()}.slots();
      const std::uint64_t gpus = std::uint64_t{member.ranks()} * job.gpus_per_rank();
      loads[member.name()].add(load_of(only_wide ? 0 : job.uid(), slots, gpus, waiting, job.dedicated()));
    }
  };
  for (const auto& [id, job] : node.jobs.live()) {
    if (job->is_lead() && job->info().lead_node().empty()) count(job->record().part(), job->record().held());
  }
  for (const auto& [id, job] : node.detached.live()) count(job->record().part(), job->record().sent_ms() == 0);
  return loads;
}

void describe_wide_jobs(const Node& node, protocol::NodeState& state) {
  NodeLoads loads = loads_of_jobs_taken(node, true);
  if (loads.empty()) return;
  NodeLoad previous;
  for (const std::string& name : node.mesh.nodes()) {
    const NodeLoad load = loads[name];
    const bool begins_run = std::exchange(previous, load) != load;
    if (load.slots == 0) continue;
    protocol::WideLoad& run = begins_run ? *state.add_wide_loads() : *state.mutable_wide_loads()->rbegin();
    if (begins_run) run.set_first_node(name);
    run.set_nodes(run.nodes() + 1);
    run.set_slots(load.slots);
    run.set_waiting_slots(load.waiting_slots);
    run.set_contended(load.contended);
    run.set_gpus(load.gpus);
    run.set_waiting_gpus(load.waiting_gpus);
  }
}

}  // namespace

void NodeLoad::add(const NodeLoad& more) {
  slots += more.slots;
  waiting_slots += more.waiting_slots;
  for (const auto& [uid, theirs] : more.slots_of_user) slots_of_user[uid] += theirs;
  contended |= more.contended;
  gpus += more.gpus;
  waiting_gpus += more.waiting_gpus;
}

void describe_load(const Node& node, protocol::NodeState& own_state) {
  const bool by_user = node.settings().max_user_slots != 0;
  std::map<std::pair<std::string, std::uint32_t>, NodeLoad> loads;
  for (const Lease& lease : node.cores.leases()) {
    if (lease->is_wide && node.mesh.is_up(lease->origin)) continue;
    const std::uint64_t gpus = std::uint64_t{lease->request.ranks} * lease->gpus_per_rank;
    loads[{lease->origin, by_user ? lease->user : 0}].add(
        load_of(lease->user, lease->request.slots(), gpus, !lease->granted, lease->request.dedicated));
  }
  own_state.set_contended(!node.settings().oversubscribe || by_user);
  for (const auto& [whose, theirs] : loads) {
    protocol::Load& load = *own_state.add_loads();
    load.set_origin(whose.first);
    load.set_uid(whose.second);
    load.set_slots(theirs.slots);
    load.set_waiting_slots(theirs.waiting_slots);
    load.set_gpus(theirs.gpus);
    load.set_waiting_gpus(theirs.waiting_gpus);
    if (theirs.contended) own_state.set_contended(true);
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
    loads[name].contended |= state.contended();
    if (state.down()) continue;
    for (const protocol::Load& load : state.loads()) {
      if (load.origin() != node.mesh.own_name())
        loads[name].add({load.slots(),
                         load.waiting_slots(),
                         {{load.uid(), load.slots()}},
                         false,
                         load.gpus(),
                         load.waiting_gpus()});
    }
    for (const protocol::WideLoad& run : state.wide_loads()) {
      const auto first = places.find(run.first_node());
      if (name == node.mesh.own_name() || first == places.end()) continue;
      for (std::size_t place = first->second; place < std::min(first->second + run.nodes(), names.size()); ++place)
        loads[names[place]].add(
            {run.slots(), run.waiting_slots(), {}, run.contended(), run.gpus(), run.waiting_gpus()});
    }
  }
  loads[node.mesh.own_name()].contended |= node.cores.is_contended();
  return loads;
}

}  // namespace mpid

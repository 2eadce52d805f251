// Barrier and broadcast.
#include "libmpi/coll/data_movement.hpp"
#include "libmpi/coll/plans.hpp"
#include "libmpi/coll/shared_memory.hpp"

namespace mpid::coll {
namespace {

// Dissemination barrier: each round doubles the number of members whose arrival a member knows of.
void dissemination_barrier(Schedule& schedule, const Team& team) {
  for (int distance = 1; distance < team.size; distance *= 2) {
    schedule.send(team[team.around(distance)], {});
    schedule.receive(team[team.around(-distance)], {});
    schedule.await();
  }
}

// Member 0 waits until all have arrived, runs `meet`, and then releases them.
template <class Meet>
void meet_at_first(Schedule& schedule, const Team& team, const Meet& meet) {
  const auto nothing = [](MemberRange) { return Buffer{}; };
  const Tree tree(team, 0);
  gather_along(schedule, team, tree, nothing);
  if (team.self == 0) meet();
  scatter_along(schedule, team, tree, nothing);
}

}  // namespace

void plan_barrier(Schedule& schedule) {
  if (barrier_in_shared_memory(schedule)) return;
  const Placement& placement = schedule.placement();
  const Team& everyone = placement.everyone();
  if (placement.peers().remote) {
    meet_at_first(schedule, everyone, [&] {
      schedule.send(placement.peers()[0], {});
      schedule.receive(placement.peers()[0], {});
      schedule.await();
    });
  } else if (placement.hierarchical()) {
    const Hierarchy hierarchy = placement.hierarchy();
    const auto meet_other_nodes = [&] { dissemination_barrier(schedule, hierarchy.leaders); };
    if (allreduce_in_shared_tree(schedule, hierarchy.node, {}, meet_other_nodes)) return;
    meet_at_first(schedule, hierarchy.node, meet_other_nodes);
  } else if (everyone.crowded && everyone.size > 2) {
    meet_at_first(schedule, everyone, [] {});
  } else if (!allreduce_in_shared_tree(schedule, everyone, {}, [] {})) {
    dissemination_barrier(schedule, everyone);
  }
}

void plan_broadcast(Schedule& schedule, const Buffer& data, int root) {
  if (data.bytes == 0 || root == p2p::no_process || broadcast_in_shared_memory(schedule, data, root)) return;
  schedule.demand_full_messages();
  const Team& peers = schedule.placement().peers();
  if (!peers.remote) return broadcast_to_everyone(schedule, data, root);
  if (root == p2p::root_process) return schedule.send(peers[0], data);
  if (schedule.communicator().rank() == 0) {
    schedule.receive(peers[root], data);
    schedule.await();
  }
  broadcast_to_everyone(schedule, data, 0);
}

}  // namespace mpid::coll

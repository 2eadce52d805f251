// Reduce, allreduce, reduce-scatter and the scans.
#include <algorithm>
#include <bit>

#include "libmpi/coll/data_movement.hpp"
#include "libmpi/coll/plans.hpp"
#include "libmpi/coll/reduce_in_team.hpp"
#include "libmpi/coll/reduction_tree.hpp"
#include "libmpi/coll/shared_memory.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

// Returns whether there is anything to reduce.
bool begin_reduction(Schedule& schedule, const Items& items) {
  schedule.demand_full_messages();
  return items.count != 0 && schedule.reduction().type->size() != 0;
}

// Reducing node by node changes the order of the operands, unless each node holds consecutive ranks.
bool reduces_by_node(const Schedule& schedule) {
  const Placement& placement = schedule.placement();
  return placement.hierarchical() && (placement.nodes_follow_ranks() || schedule.reduction().op->commutative());
}

void reduce_everyone(Schedule& schedule, const Items& items, int root) {
  const Placement& placement = schedule.placement();
  if (!reduces_by_node(schedule)) return reduce_in(schedule, placement.everyone(), items, root, false);
  const Hierarchy hierarchy = placement.hierarchy(root);
  if (!hierarchy.leading()) return reduce_in(schedule, hierarchy.node, items, hierarchy.leader, false);
  std::byte* of_node = placement.everyone().self == root ? items.output : ItemArrays(schedule).take(items.count);
  reduce_in(schedule, hierarchy.node, {items.input, of_node, items.count}, hierarchy.leader, true);
  reduce_in(schedule, hierarchy.leaders, {of_node, of_node, items.count}, hierarchy.root, true);
}

// A power of two, which all nodes have.
int count_leaders(const Placement& placement, std::uint64_t bytes, Count count) {
  const std::uint64_t most = std::min({bytes / tuning.coll.min_leader_share_bytes, static_cast<std::uint64_t>(count),
                                       static_cast<std::uint64_t>(placement.smallest_node_size()),
                                       static_cast<std::uint64_t>(tuning.coll.max_leaders_of_node)});
  return static_cast<int>(std::bit_floor(std::max<std::uint64_t>(most, 1)));
}

void allreduce_by_node(Schedule& schedule, const Items& items) {
  const Placement& placement = schedule.placement();
  const Hierarchy hierarchy = placement.hierarchy();
  const ItemArrays arrays(schedule);
  if (const int leaders = count_leaders(placement, arrays.bytes(items.count), items.count); leaders > 1) {
    return allreduce_through_leaders(schedule, hierarchy.node, items, leaders, [&](int leaf, const Items& share) {
      const auto rank_on = [&](int node) {
        return placement.rank_at(node, ReductionTree(placement.node_size(node)).member_at(leaf));
      };
      allreduce_in(schedule,
                   schedule.part_of(placement.everyone(), placement.node_count(), hierarchy.leaders.self, rank_on),
                   share);
    });
  }
  const auto meet_other_nodes = [&] {
    allreduce_in(schedule, hierarchy.leaders, {items.output, items.output, items.count});
  };
  if (allreduce_in_shared_tree(schedule, hierarchy.node, items, meet_other_nodes)) return;
  reduce_in(schedule, hierarchy.node, items, 0, true);
  if (hierarchy.leading()) meet_other_nodes();
  broadcast_in(schedule, hierarchy.node, arrays.buffer(items.output, items.count), 0);
}

// Reduces our group's items at its rank 0, which starts sending the result to rank `to` of the other group.
void reduce_for_other_group(Schedule& schedule, const Items& items, int to) {
  const ItemArrays arrays(schedule);
  const bool first = schedule.communicator().rank() == 0;
  std::byte* ours = first ? arrays.take(items.count) : nullptr;
  reduce_everyone(schedule, {items.input, ours, items.count}, 0);
  if (first) schedule.send(schedule.placement().peers()[to], arrays.buffer(ours, items.count));
}

void allreduce_between_groups(Schedule& schedule, const Items& items) {
  const Buffer output = ItemArrays(schedule).buffer(items.output, items.count);
  reduce_for_other_group(schedule, items, 0);
  if (schedule.communicator().rank() == 0) schedule.receive(schedule.placement().peers()[0], output);
  schedule.await();
  broadcast_to_everyone(schedule, output, 0);
}

// Recursive doubling: `inclusive` holds the result over a range of ranks that ends with ours, and each round doubles
// that range. If `wanted`, `exclusive` gets the same result without our own items.
void scan_by_doubling(Schedule& schedule, const Items& inclusive, bool wanted, std::byte* exclusive) {
  const Team& team = schedule.placement().everyone();
  const ItemArrays arrays(schedule);
  const Count count = inclusive.count;
  std::byte* arriving = team.self > 0 ? arrays.take(count) : nullptr;
  const std::byte* ours = inclusive.input;
  for (int distance = 1; distance < team.size; distance *= 2) {
    if (team.self + distance < team.size) schedule.send(team[team.self + distance], arrays.buffer(ours, count));
    if (team.self < distance) continue;
    schedule.receive(team[team.self - distance], arrays.buffer(arriving, count));
    schedule.await();
    if (!wanted || team.self + (2 * distance) < team.size) {
      schedule.combine({arriving, std::exchange(ours, inclusive.output), inclusive.output, count});
    }
    if (!wanted) continue;
    if (distance == 1) {
      schedule.copy(arrays.buffer(arriving, count), arrays.buffer(exclusive, count));
    } else {
      schedule.combine({arriving, exclusive, exclusive, count});
    }
  }
}

}  // namespace

void plan_reduce(Schedule& schedule, const Items& items, int root) {
  if (root == p2p::no_process || !begin_reduction(schedule, items)) return;
  const Team& peers = schedule.placement().peers();
  if (!peers.remote) return reduce_everyone(schedule, items, root);
  if (root != p2p::root_process) return reduce_for_other_group(schedule, items, root);
  schedule.receive(peers[0], ItemArrays(schedule).buffer(items.output, items.count));
}

void plan_allreduce(Schedule& schedule, const Items& items) {
  if (!begin_reduction(schedule, items) || allreduce_in_shared_memory(schedule, items)) return;
  const Placement& placement = schedule.placement();
  if (placement.peers().remote) return allreduce_between_groups(schedule, items);
  if (reduces_by_node(schedule)) return allreduce_by_node(schedule, items);
  if (placement.shares_memory() && allreduce_in_shared_tree(schedule, placement.everyone(), items, [] {})) return;
  allreduce_in(schedule, placement.everyone(), items);
}

void plan_reduce_scatter(Schedule& schedule, const Items& items, std::span<const Count> starts) {
  if (!begin_reduction(schedule, items)) return;
  const Team& team = schedule.placement().everyone();
  const ItemArrays arrays(schedule);
  const auto share_of = [&](int rank) { return ItemRange{starts[rank], starts[rank + 1]}; };
  Count largest = 0;
  for (int rank = 0; rank < team.size; ++rank) largest = std::max(largest, share_of(rank).count());
  // The pairwise algorithm holds a copy of a rank's share from every other rank, so no share may be far above the mean.
  const int few_ranks = tuning.coll.pairwise_reduce_scatter_max_ranks;
  const bool even = largest <= few_ranks * ((items.count / team.size) + 1);
  const bool large = arrays.bytes(items.count) >= tuning.coll.pairwise_reduce_scatter_min_share_bytes * team.size;
  if (!schedule.placement().peers().remote && (team.size <= few_ranks || (even && large))) {
    return reduce_shares_in(schedule, team, items.input, items.output, share_of);
  }
  const bool flat = !schedule.placement().peers().remote && !schedule.placement().hierarchical() && !team.crowded;
  if (flat && arrays.bytes(items.count) >= tuning.coll.halving_reduce_scatter_min_bytes) {
    return reduce_shares_by_halving(schedule, team, items, share_of);
  }
  std::byte* all = arrays.take(items.count);
  plan_allreduce(schedule, {items.input, all, items.count});
  const ItemRange ours = share_of(team.self);
  schedule.copy(arrays.buffer(all, ours), arrays.buffer(items.output, ours.count()));
}

void plan_scan(Schedule& schedule, const Items& items) {
  if (!begin_reduction(schedule, items)) return;
  scan_by_doubling(schedule, items, false, nullptr);
  if (schedule.communicator().rank() != 0) return;
  const ItemArrays arrays(schedule);
  schedule.copy(arrays.buffer(items.input, items.count), arrays.buffer(items.output, items.count));
}

void plan_exclusive_scan(Schedule& schedule, const Items& items) {
  if (!begin_reduction(schedule, items)) return;
  std::byte* inclusive = schedule.communicator().rank() > 0 ? ItemArrays(schedule).take(items.count) : nullptr;
  scan_by_doubling(schedule, {items.input, inclusive, items.count}, true, items.output);
}

}  // namespace mpid::coll

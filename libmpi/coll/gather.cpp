// Gather, scatter and allgather. Empty blocks are not sent.
#include "libmpi/coll/data_movement.hpp"
#include "libmpi/coll/plans.hpp"
#include "libmpi/coll/shared_memory.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

bool takes_tree(const Team& team, std::uint64_t block_bytes) {
  return !team.remote && !team.crowded && team.size >= tuning.coll.tree_min_ranks && block_bytes != 0 &&
         block_bytes <= tuning.coll.tree_max_block_bytes;
}

bool is_root(const Team& peers, int root) { return peers.remote ? root == p2p::root_process : root == peers.self; }

// Scratch memory for the blocks of our subtree, which we relay.
auto relayed_blocks(Schedule& schedule, const Tree& tree, std::uint64_t block_bytes) {
  const MemberRange subtree = tree.subtree();
  std::byte* start = schedule.scratch().take((subtree.last - subtree.first) * block_bytes);
  return [=](MemberRange members) {
    return bytes_at(start + ((members.first - subtree.first) * block_bytes),
                    (members.last - members.first) * block_bytes);
  };
}

void allgather_between_groups(Schedule& schedule, const Buffer& mine, const Blocks& all) {
  const Team& peers = schedule.placement().peers();
  PackedBlocks packed(schedule, all, peers.size);
  if (mine.bytes != 0) schedule.send(peers[0], mine);
  for (int peer = 0; schedule.communicator().rank() == 0 && peer < peers.size; ++peer) {
    if (all[peer].bytes != 0) schedule.receive(peers[peer], packed({peer, peer + 1}));
  }
  schedule.await();
  broadcast_to_everyone(schedule, packed({0, peers.size}), 0);
  packed.copy_to_blocks();
}

void allgather_through_leaders(Schedule& schedule, const Buffer& mine, const Blocks& all) {
  const Placement& placement = schedule.placement();
  const Hierarchy hierarchy = placement.hierarchy();
  PackedBlocks packed(schedule, all, placement.everyone().size, placement.ranks_by_node());
  const int first = placement.node_start(hierarchy.leaders.self);
  const auto of_members = [&](MemberRange members) { return packed({first + members.first, first + members.last}); };
  const auto of_nodes = [&](MemberRange nodes) {
    return packed({placement.node_start(nodes.first), placement.node_start(nodes.last)});
  };
  schedule.copy(mine, of_members({hierarchy.node.self, hierarchy.node.self + 1}));
  gather_along(schedule, hierarchy.node, Tree(hierarchy.node, 0), of_members);
  if (hierarchy.leading()) allgather_in(schedule, hierarchy.leaders, of_nodes);
  broadcast_in(schedule, hierarchy.node, of_nodes({0, hierarchy.leaders.size}), 0);
  packed.copy_to_blocks();
}

void allgather_small_blocks(Schedule& schedule, const Team& team, const Buffer& mine, const Blocks& all) {
  PackedBlocks packed(schedule, all, team.size);
  schedule.copy(mine, packed({team.self, team.self + 1}));
  if (team.crowded) {
    gather_along(schedule, team, Tree(team, 0), packed);
    broadcast_in(schedule, team, packed({0, team.size}), 0);
  } else {
    allgather_in(schedule, team, packed);
  }
  packed.copy_to_blocks();
}

void allgather_in_one_round(Schedule& schedule, const Team& team, const Buffer& mine, const Blocks& all) {
  for (int distance = 1; distance < team.size; ++distance) {
    const int from = team.around(-distance);
    if (mine.bytes != 0) schedule.send(team[team.around(distance)], mine);
    if (all[from].bytes != 0) schedule.receive(team[from], all[from]);
  }
  schedule.copy(mine, all[team.self]);
}

}  // namespace

void plan_gatherv(Schedule& schedule, const Buffer& mine, const Blocks& all, int root) {
  const Team& peers = schedule.placement().peers();
  if (!is_root(peers, root)) {
    if (root != p2p::no_process && mine.bytes != 0) schedule.send(peers[root], mine);
    return;
  }
  for (int peer = 0; peer < peers.size; ++peer) {
    if (peer != peers.self && all[peer].bytes != 0) schedule.receive(peers[peer], all[peer]);
  }
  if (!peers.remote) schedule.copy(mine, all[root]);
}

void plan_scatterv(Schedule& schedule, const Buffer& mine, const Blocks& all, int root) {
  const Team& peers = schedule.placement().peers();
  if (!is_root(peers, root)) {
    if (root != p2p::no_process && mine.bytes != 0) schedule.receive(peers[root], mine);
    return;
  }
  for (int peer = 0; peer < peers.size; ++peer) {
    if (peer != peers.self && all[peer].bytes != 0) schedule.send(peers[peer], all[peer]);
  }
  if (!peers.remote) schedule.copy(all[root], mine);
}

void plan_gather(Schedule& schedule, const Buffer& mine, const Blocks& all, int root) {
  const Team& team = schedule.placement().peers();
  if (!takes_tree(team, team.self == root ? all.first.bytes : mine.bytes)) {
    return plan_gatherv(schedule, mine, all, root);
  }
  const Tree tree(team, root);
  if (team.self == root) {
    PackedBlocks packed(schedule, all, team.size);
    schedule.copy(mine, packed({root, root + 1}));
    gather_along(schedule, team, tree, packed);
    packed.copy_to_blocks();
  } else {
    const auto relayed = relayed_blocks(schedule, tree, mine.bytes);
    schedule.copy(mine, relayed({team.self, team.self + 1}));
    gather_along(schedule, team, tree, relayed);
  }
}

void plan_scatter(Schedule& schedule, const Buffer& mine, const Blocks& all, int root) {
  const Team& team = schedule.placement().peers();
  if (!takes_tree(team, team.self == root ? all.first.bytes : mine.bytes)) {
    return plan_scatterv(schedule, mine, all, root);
  }
  const Tree tree(team, root);
  if (team.self == root) {
    PackedBlocks packed(schedule, all, team.size);
    packed.fill_from_blocks();
    scatter_along(schedule, team, tree, packed);
    schedule.copy(all[root], mine);
  } else {
    const auto relayed = relayed_blocks(schedule, tree, mine.bytes);
    scatter_along(schedule, team, tree, relayed);
    schedule.copy(relayed({team.self, team.self + 1}), mine);
  }
}

void plan_allgather(Schedule& schedule, const Buffer& mine, const Blocks& all) {
  if (allgather_in_shared_memory(schedule, mine, all)) return;
  const Placement& placement = schedule.placement();
  const Team& team = placement.peers();
  if (team.remote) return allgather_between_groups(schedule, mine, all);
  if (team.size <= tuning.coll.one_round_allgather_max_ranks && !placement.hierarchical())
    return allgather_in_one_round(schedule, team, mine, all);
  const std::uint64_t total_bytes = all.total_bytes(team.size);
  if (total_bytes == 0) return;
  const bool large = total_bytes >= tuning.coll.ring_min_block_bytes * team.size;
  // If each node holds consecutive ranks, a ring over all ranks carries each block into each node just once, as a ring
  // of the leaders would.
  if (placement.hierarchical() && !(large && placement.nodes_follow_ranks())) {
    return allgather_through_leaders(schedule, mine, all);
  }
  if (!large) return allgather_small_blocks(schedule, team, mine, all);
  if (team.crowded) return allgather_in_one_round(schedule, team, mine, all);
  schedule.copy(mine, all[team.self]);
  allgather_in_ring(schedule, team, [&](MemberRange one) { return all[one.first]; });
}

}  // namespace mpid::coll

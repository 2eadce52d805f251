// All-to-all exchanges, among all ranks or among neighbours.
#include <algorithm>

#include "libmpi/coll/alltoall_by_node.hpp"
#include "libmpi/coll/plans.hpp"
#include "libmpi/coll/shared_memory.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

bool takes_bruck(const Team& team, const Blocks& blocks) {
  return !team.remote && blocks.uniform() && team.size >= tuning.coll.bruck_min_ranks && blocks.first.bytes != 0 &&
         blocks.first.bytes <= tuning.coll.bruck_max_block_bytes;
}

// Bruck's algorithm: a block whose destination is n members ahead makes one hop for each set bit of n.
void alltoall_bruck(Schedule& schedule, const Team& team, const Blocks& out, const Blocks& in) {
  const std::uint64_t block_bytes = in.first.bytes;
  const auto take_blocks = [&](int count) { return schedule.scratch().take(count * block_bytes); };
  const auto blocks_at = [&](std::byte* start, int first, int count) {
    return bytes_at(start + (first * block_bytes), count * block_bytes);
  };
  std::byte* by_distance = take_blocks(team.size);
  std::byte* leaving = take_blocks(team.size / 2);
  std::byte* arriving = take_blocks(team.size / 2);

  for (int distance = 0; distance < team.size; ++distance) {
    schedule.copy(out[team.around(distance)], blocks_at(by_distance, distance, 1));
  }
  for (int hop = 1; hop < team.size; hop *= 2) {
    const auto for_each_hopping = [&](const auto& visit) {
      int packed = 0;
      for (int first = hop; first < team.size; first += 2 * hop) {
        const int count = std::min(hop, team.size - first);
        visit(blocks_at(by_distance, first, count), packed, count);
        packed += count;
      }
      return packed;
    };
    const int hopping = for_each_hopping(
        [&](Buffer blocks, int at, int count) { schedule.copy(blocks, blocks_at(leaving, at, count)); });
    schedule.send(team[team.around(hop)], blocks_at(leaving, 0, hopping));
    schedule.receive(team[team.around(-hop)], blocks_at(arriving, 0, hopping));
    schedule.await();
    for_each_hopping([&](Buffer blocks, int at, int count) { schedule.copy(blocks_at(arriving, at, count), blocks); });
  }
  for (int distance = 0; distance < team.size; ++distance) {
    schedule.copy(blocks_at(by_distance, distance, 1), in[team.around(-distance)]);
  }
}

// Pairwise exchange: ranks a and b are partners in step (a + b) mod p. So each rank has one partner in a step, and all
// ranks agree on the order.
template <class Visit>
void for_each_partner(const Schedule& schedule, const Visit& visit) {
  const Team& peers = schedule.placement().peers();
  const int steps = std::max(peers.size, schedule.communicator().size());
  const int rank = schedule.communicator().rank();
  for (int step = 0; step < steps; ++step) {
    const int peer = step >= rank ? step - rank : step - rank + steps;
    if (peer < peers.size && peer != peers.self) visit(peer);
  }
}

}  // namespace

void plan_alltoall(Schedule& schedule, const Blocks& out, const Blocks& in) {
  if (alltoall_in_shared_memory(schedule, out, in)) return;
  if (suits_alltoall_by_node(schedule.placement(), in)) return alltoall_by_node(schedule, out, in);
  const Team& peers = schedule.placement().peers();
  if (takes_bruck(peers, in)) return alltoall_bruck(schedule, peers, out, in);
  int partners = 0;
  for_each_partner(schedule, [&](int peer) {
    const Buffer leaving = out[peer];
    const Buffer arriving = in[peer];
    if (leaving.bytes != 0) schedule.send(peers[peer], leaving);
    if (arriving.bytes != 0) schedule.receive(peers[peer], arriving);
    if (leaving.bytes + arriving.bytes != 0 && ++partners % tuning.local_coll.alltoall_partners_per_round == 0)
      schedule.await();
  });
  if (!peers.remote) schedule.copy(out[peers.self], in[peers.self]);
}

void plan_alltoall_in_place(Schedule& schedule, const Blocks& blocks) {
  if (alltoall_in_shared_memory(schedule, blocks, blocks)) return;
  if (suits_alltoall_by_node(schedule.placement(), blocks)) return alltoall_by_node(schedule, blocks, blocks);
  const Team& team = schedule.placement().everyone();
  if (takes_bruck(team, blocks)) return alltoall_bruck(schedule, team, blocks, blocks);

  // Programs choose MPI_IN_PLACE to save memory, so only a few blocks are copied aside at a time.
  std::uint64_t room = std::min(blocks.total_bytes(team.size), tuning.local_coll.alltoall_in_place_bytes);
  for_each_partner(schedule, [&](int peer) { room = std::max(room, blocks[peer].bytes); });
  const Buffer aside = schedule.scratch().take_near(blocks[team.around(1)], room);
  std::uint64_t used = 0;
  for_each_partner(schedule, [&](int peer) {
    const Buffer block = blocks[peer];
    if (block.bytes == 0) return;
    if (used + block.bytes > room) {
      schedule.await();
      used = 0;
    }
    const Buffer copy = aside.part(std::exchange(used, used + block.bytes), block.bytes);
    schedule.copy(block, copy);
    schedule.send(team[peer], copy);
    schedule.receive(team[peer], block);
  });
}

void plan_neighbor_alltoall(Schedule& schedule, const Blocks& out, const Blocks& in) {
  const Team& team = schedule.placement().everyone();
  const comm::Topology& topology = *schedule.communicator().topology;
  for (int index = 0; index < std::ssize(topology.destinations); ++index) {
    const int to = topology.destinations[index];
    if (to != p2p::no_process && out[index].bytes != 0) schedule.send(team[to], out[index]);
  }
  // On a grid, the block sent to the lower neighbour arrives there from the upper side. Receiving in swapped pairs
  // keeps that true when both neighbours are the same process.
  const int swap_pairs = topology.kind == comm::Topology::Kind::cartesian ? 1 : 0;
  for (int step = 0; step < std::ssize(topology.sources); ++step) {
    const int index = step ^ swap_pairs;
    const int from = topology.sources[index];
    if (from != p2p::no_process && in[index].bytes != 0) schedule.receive(team[from], in[index]);
  }
}

}  // namespace mpid::coll

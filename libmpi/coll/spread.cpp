#include "libmpi/coll/spread.hpp"

#include <algorithm>
#include <bit>

#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

void broadcast_in_shares(Schedule& schedule, const Team& team, const Buffer& data, int root) {
  const Buffer row = data.layout == nullptr ? data : bytes_at(schedule.scratch().take(data.bytes), data.bytes);
  const std::uint64_t share_bytes = Scratch::aligned((row.bytes / team.size) + 1);
  const auto start = [&](int member) { return std::min(member * share_bytes, row.bytes); };
  const auto shares = [&](Members members) {
    return bytes_at(row.base + start(members.first), start(members.last) - start(members.first));
  };
  if (team.self == root) schedule.copy(data, row);
  scatter_along(schedule, team, Tree(team, root), shares);
  allgather_in(schedule, team, shares, root);
  if (team.self != root) schedule.copy(row, data);
}

// Visits `count` members from `first` on: as one range, or as two if they wrap around.
template <class Visit>
void for_rows(const Team& team, int first, int count, const Visit& visit) {
  visit(Members{first, std::min(first + count, team.size)});
  if (first + count > team.size) visit(Members{0, first + count - team.size});
}

// Recursive doubling, for a team whose size is a power of two. In each round two members swap all the shares they hold.
void allgather_in_pairs(Schedule& schedule, const Team& team, Shares shares, int complete) {
  for (int held = 1; held < team.size; held *= 2) {
    const int partner = team.self ^ held;
    const auto row_of = [&](int member) { return shares({member / held * held, (member / held * held) + held}); };
    if (partner != complete) schedule.send(team[partner], row_of(team.self));
    if (team.self != complete) schedule.receive(team[partner], row_of(partner));
    schedule.await();
  }
}

// Bruck's algorithm: each round doubles the shares that a member has, which are its own and the following ones.
void allgather_by_doubling(Schedule& schedule, const Team& team, Shares shares, int complete) {
  for (int held = 1; held < team.size; held *= 2) {
    const int count = std::min(held, team.size - held);
    const int to = team.around(-held);
    const int from = team.around(held);
    if (to != complete) for_rows(team, team.self, count, [&](Members row) { schedule.send(team[to], shares(row)); });
    if (team.self != complete) {
      for_rows(team, from, count, [&](Members row) { schedule.receive(team[from], shares(row)); });
    }
    schedule.await();
  }
}

}  // namespace

void gather_along(Schedule& schedule, const Team& team, const Tree& tree, Shares shares) {
  tree.for_each_branch([&](Members branch) { schedule.receive(team[branch.first], shares(branch)); });
  schedule.await();
  if (!tree.has_parent()) return;
  schedule.send(team[tree.parent()], shares(tree.subtree()));
  schedule.await();
}

void scatter_along(Schedule& schedule, const Team& team, const Tree& tree, Shares shares) {
  if (tree.has_parent()) {
    schedule.receive(team[tree.parent()], shares(tree.subtree()));
    schedule.await();
  }
  tree.for_each_branch([&](Members branch) { schedule.send(team[branch.first], shares(branch)); });
  schedule.await();
}

void broadcast_in(Schedule& schedule, const Team& team, const Buffer& data, int root) {
  if (data.bytes >= tuning.coll.split_broadcast_min_bytes && team.size >= tuning.coll.split_broadcast_min_ranks &&
      !team.crowded) {
    return broadcast_in_shares(schedule, team, data, root);
  }
  scatter_along(schedule, team, Tree(team, root), [&](Members) { return data; });
}

void broadcast_to_everyone(Schedule& schedule, const Buffer& data, int root) {
  const Placement& placement = schedule.placement();
  if (!placement.layered()) return broadcast_in(schedule, placement.everyone(), data, root);
  const Layers layers = placement.layers(root);
  if (layers.leading()) broadcast_in(schedule, layers.leaders, data, layers.root);
  broadcast_in(schedule, layers.node, data, layers.leader);
}

void allgather_in(Schedule& schedule, const Team& team, Shares shares, int complete) {
  if (!team.crowded && shares({0, team.size}).bytes >= tuning.coll.ring_min_block_bytes * team.size) {
    return allgather_in_ring(schedule, team, shares, complete);
  }
  const bool pairs_up = std::has_single_bit(static_cast<unsigned>(team.size));
  (pairs_up ? allgather_in_pairs : allgather_by_doubling)(schedule, team, shares, complete);
}

void allgather_in_ring(Schedule& schedule, const Team& team, Shares shares, int complete) {
  const auto share_of = [&](int member) { return shares({member, member + 1}); };
  for (int round = 0; round < team.size - 1; ++round) {
    if (team.around(1) != complete) schedule.send(team[team.around(1)], share_of(team.around(-round)));
    if (team.self != complete) schedule.receive(team[team.around(-1)], share_of(team.around(-round - 1)));
    schedule.await();
  }
}

}  // namespace mpid::coll

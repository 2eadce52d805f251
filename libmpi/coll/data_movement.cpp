#include "libmpi/coll/data_movement.hpp"

#include <algorithm>
#include <bit>

#include "libmpi/coll/even_split.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

// The members form rows of neighbours. The root scatters the data in its row, each share goes down a column, and each
// row gathers the shares. So the data passes from one half of the rows to the other only once.
void broadcast_in_shares(Schedule& schedule, const Team& team, const Buffer& data, int root) {
  const auto least_rows = static_cast<unsigned>(1 + ((team.size - 1) / tuning.coll.max_neighbours));
  const int rows = spans_sockets(team) ? static_cast<int>(std::bit_ceil(least_rows)) : 1;
  const int columns = team.size / rows;  // the last member of a longer row has no share
  const EvenSplit split{team.size, rows};
  const int first = split.first_in(split.part_of(team.self));
  const Team row = schedule.part_of(team, split.first_in(split.part_of(team.self) + 1) - first, team.self - first,
                                    [&](int member) { return first + member; });
  const bool is_roots_row = split.part_of(root) == split.part_of(team.self);

  const Buffer packed = data.is_contiguous() ? data : bytes_at(schedule.scratch().take(data.bytes), data.bytes);
  const std::uint64_t share_bytes = Scratch::aligned((packed.bytes / columns) + 1);
  const auto start = [&](int member) { return std::min(member * share_bytes, packed.bytes); };
  const auto shares = [&](MemberRange members) {
    return packed.part(start(members.first), start(members.last) - start(members.first));
  };
  if (team.self == root) schedule.copy(data, packed);
  if (is_roots_row) scatter_along(schedule, row, Tree(row, root - first), shares);
  if (row.self < columns) {
    const Team column =
        schedule.part_of(team, rows, split.part_of(team.self), [&](int at) { return split.first_in(at) + row.self; });
    scatter_along(schedule, column, Tree(column, split.part_of(root)),
                  [&](MemberRange) { return shares({row.self, row.self + 1}); });
  }
  allgather_in(schedule, row, shares, is_roots_row ? root - first : -1);
  if (team.self != root) schedule.copy(packed, data);
}

// Visits `count` members from `first` on: as one range, or as two if they wrap around.
template <class Visit>
void for_ranges(const Team& team, int first, int count, const Visit& visit) {
  visit(MemberRange{first, std::min(first + count, team.size)});
  if (first + count > team.size) visit(MemberRange{0, first + count - team.size});
}

// Recursive doubling, for a team whose size is a power of two. In each round two members swap all the shares they hold.
void allgather_by_doubling(Schedule& schedule, const Team& team, Shares shares, int complete) {
  for (int held = 1; held < team.size; held *= 2) {
    const int partner = team.self ^ held;
    const auto shares_of = [&](int member) { return shares({member / held * held, (member / held * held) + held}); };
    if (partner != complete) schedule.send(team[partner], shares_of(team.self));
    if (team.self != complete) schedule.receive(team[partner], shares_of(partner));
    schedule.await();
  }
}

// Bruck's algorithm: each round doubles the shares that a member has, which are its own and the following ones.
void allgather_bruck(Schedule& schedule, const Team& team, Shares shares, int complete) {
  for (int held = 1; held < team.size; held *= 2) {
    const int count = std::min(held, team.size - held);
    const int to = team.around(-held);
    const int from = team.around(held);
    if (to != complete)
      for_ranges(team, team.self, count, [&](MemberRange range) { schedule.send(team[to], shares(range)); });
    if (team.self != complete) {
      for_ranges(team, from, count, [&](MemberRange range) { schedule.receive(team[from], shares(range)); });
    }
    schedule.await();
  }
}

}  // namespace

bool spans_sockets(const Team& team) {
  return team.on_one_node && !team.crowded && team.size > tuning.coll.max_neighbours;
}

void gather_along(Schedule& schedule, const Team& team, const Tree& tree, Shares shares) {
  tree.for_each_branch([&](MemberRange branch) { schedule.receive(team[branch.first], shares(branch)); });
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
  tree.for_each_branch([&](MemberRange branch) { schedule.send(team[branch.first], shares(branch)); });
  schedule.await();
}

void broadcast_in(Schedule& schedule, const Team& team, const Buffer& data, int root) {
  if (data.bytes >= tuning.coll.split_broadcast_min_bytes && team.size >= tuning.coll.split_broadcast_min_ranks &&
      !team.crowded) {
    return broadcast_in_shares(schedule, team, data, root);
  }
  scatter_along(schedule, team, Tree(team, root), [&](MemberRange) { return data; });
}

void broadcast_to_everyone(Schedule& schedule, const Buffer& data, int root) {
  const Placement& placement = schedule.placement();
  if (!placement.hierarchical()) return broadcast_in(schedule, placement.everyone(), data, root);
  const Hierarchy hierarchy = placement.hierarchy(root);
  if (hierarchy.leading()) broadcast_in(schedule, hierarchy.leaders, data, hierarchy.root);
  broadcast_in(schedule, hierarchy.node, data, hierarchy.leader);
}

void allgather_in(Schedule& schedule, const Team& team, Shares shares, int complete) {
  if (!team.crowded && shares({0, team.size}).bytes >= tuning.coll.ring_min_block_bytes * team.size) {
    return allgather_in_ring(schedule, team, shares, complete);
  }
  const bool pairs_up = std::has_single_bit(static_cast<unsigned>(team.size));
  (pairs_up ? allgather_by_doubling : allgather_bruck)(schedule, team, shares, complete);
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

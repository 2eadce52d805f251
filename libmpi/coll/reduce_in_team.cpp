#include "libmpi/coll/reduce_in_team.hpp"

#include <algorithm>

#include "libmpi/coll/data_movement.hpp"
#include "libmpi/coll/reduction_tree.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

// The items that a leaf still holds after recursive halving with its partners at all distances below `distance`.
ItemRange share_after(ItemRange range, int leaf, int distance) {
  for (int bit = 1; bit < distance; bit *= 2) {
    const Count middle = range.first + (range.count() / 2);
    ((leaf & bit) != 0 ? range.first : range.last) = middle;
  }
  return range;
}

// Combines the items of a pair at the member that acts for its leaf. Returns false on the member that drops out.
bool pair_up(Schedule& schedule, const Team& team, const ReductionTree& tree, PartialResult& partial) {
  if (!tree.is_paired(team.self)) return true;
  const bool goes_on = tree.member_at(tree.leaf_of(team.self)) == team.self;
  if (goes_on) {
    partial.combine_with(team.self ^ 1, partial.all());
  } else {
    schedule.send(team[team.self ^ 1], partial.current(partial.all()));
    schedule.await();
  }
  return goes_on;
}

// After pair_up(), passes the result to the member that has dropped out.
void share_with_pair(Schedule& schedule, const Team& team, const ReductionTree& tree, const Buffer& output) {
  if (!tree.is_paired(team.self)) return;
  const Partner other = team[team.self ^ 1];
  tree.member_at(tree.leaf_of(team.self)) == team.self ? schedule.send(other, output) : schedule.receive(other, output);
  schedule.await();
}

// Recursive halving among each `width` leaves. `items_of` gives the items that a leaf still holds, as share_after()
// does.
void halve_items(Schedule& schedule, const Team& team, const ReductionTree& tree, PartialResult& partial, int width,
                 FunctionRef<ItemRange(int leaf, int distance)> items_of) {
  const int leaf = tree.leaf_of(team.self);
  for (int distance = 1; distance < width; distance *= 2) {
    const int partner = tree.member_at(leaf ^ distance);
    schedule.send(team[partner], partial.current(items_of(leaf ^ distance, 2 * distance)));
    partial.combine_with(partner, items_of(leaf, 2 * distance));
  }
}

void halve_items(Schedule& schedule, const Team& team, const ReductionTree& tree, PartialResult& partial, int width) {
  halve_items(schedule, team, tree, partial, width,
              [&](int leaf, int distance) { return share_after(partial.all(), leaf, distance); });
}

// Gathers the shares that halve_items() has left, at the leaf `only`, or at all leaves if that is -1.
void join_shares(Schedule& schedule, const Team& team, const ReductionTree& tree, PartialResult& partial, int width,
                 int only = -1) {
  const int leaf = tree.leaf_of(team.self);
  for (int distance = width / 2; distance > 0; distance /= 2) {
    const Partner partner = team[tree.member_at(leaf ^ distance)];
    const bool leaving = only >= 0 && ((leaf ^ only) & distance) != 0;
    if (leaving || only < 0) schedule.send(partner, partial.output(share_after(partial.all(), leaf, 2 * distance)));
    if (!leaving) schedule.receive(partner, partial.output(share_after(partial.all(), leaf ^ distance, 2 * distance)));
    schedule.await();
    if (leaving) return;
  }
}

// Combines the share that halving among each `width` leaves has left us, towards the root's leaves.
void reduce_up_the_tree(Schedule& schedule, const Team& team, const ReductionTree& tree, PartialResult& partial,
                        int width, int root) {
  const int leaf = tree.leaf_of(team.self);
  const ItemRange share = share_after(partial.all(), leaf, width);
  for (int distance = width; distance < tree.leaves(); distance *= 2) {
    const int partner = tree.member_at(leaf ^ distance);
    if (((leaf ^ tree.leaf_of(root)) & distance) != 0) {
      schedule.send(team[partner], partial.current(share));
      return schedule.await();
    }
    partial.combine_with(partner, share);
  }
}

// The reverse, from the first `width` leaves.
void hand_down_the_tree(Schedule& schedule, const Team& team, const ReductionTree& tree, PartialResult& partial,
                        int width) {
  const int leaf = tree.leaf_of(team.self);
  const Buffer share = partial.output(share_after(partial.all(), leaf, width));
  for (int distance = tree.leaves() / 2; distance >= width; distance /= 2) {
    if (leaf % distance >= width) continue;
    const Partner partner = team[tree.member_at(leaf ^ distance)];
    (leaf & distance) != 0 ? schedule.receive(partner, share) : schedule.send(partner, share);
    schedule.await();
  }
}

// Receives these items from all other members, and combines them here.
void collect_and_combine(Schedule& schedule, const Team& team, const Items& items) {
  const ItemArrays arrays(schedule);
  const Blocks copies = arrays.take(team.size, items.count);
  for (int member = 0; member < team.size; ++member) {
    if (member != team.self) schedule.receive(team[member], arrays.buffer(copies[member].base, items.count));
  }
  schedule.copy(arrays.buffer(items.input, items.count), arrays.buffer(copies[team.self].base, items.count));
  schedule.await();

  // Each result replaces its right operand, as an MPI_User_function does.
  const ReductionTree tree(team.size);
  for (int pair = 0; pair < tree.pairs(); ++pair) {
    std::byte* right = copies[(2 * pair) + 1].base;
    schedule.combine({copies[2 * pair].base, right, right, items.count});
  }
  const auto copy_at = [&](int leaf) { return copies[leaf + std::min(leaf + 1, tree.pairs())].base; };
  for (int distance = 1; distance < tree.leaves(); distance *= 2) {
    for (int leaf = (2 * distance) - 1; leaf < tree.leaves(); leaf += 2 * distance) {
      std::byte* out = 2 * distance == tree.leaves() ? items.output : copy_at(leaf);
      schedule.combine({copy_at(leaf - distance), copy_at(leaf), out, items.count});
    }
  }
}

void allreduce_in_shares(Schedule& schedule, const Team& team, const Items& items) {
  const ItemArrays arrays(schedule);
  const auto start = [&](int member) {
    return (items.count / team.size * member) + std::min<Count>(member, items.count % team.size);
  };
  const auto share_of = [&](int member) { return ItemRange{start(member), start(member + 1)}; };
  reduce_shares_in(schedule, team, items.input, arrays.at(items.output, start(team.self)), share_of);
  allgather_in(schedule, team, [&](MemberRange members) {
    return arrays.buffer(items.output, ItemRange{start(members.first), start(members.last)});
  });
}

bool is_flat(const Team& team, std::uint64_t bytes) {
  return team.crowded && team.size > 2 && bytes <= tuning.coll.flat_reduction_max_bytes;
}

bool splits_items(const ReductionTree& tree, std::uint64_t bytes, Count count) {
  return bytes >= tuning.coll.split_reduction_min_bytes && count >= tree.leaves();
}

}  // namespace

void reduce_in(Schedule& schedule, const Team& team, const Items& items, int root, bool may_use_output) {
  const ItemArrays arrays(schedule);
  const Buffer input = arrays.buffer(items.input, items.count);
  if (team.size == 1) return schedule.copy(input, arrays.buffer(items.output, items.count));
  if (is_flat(team, input.bytes)) {
    if (team.self == root) return collect_and_combine(schedule, team, items);
    schedule.send(team[root], input);
    return schedule.await();
  }
  const ReductionTree tree(team.size, root);
  PartialResult partial(schedule, team, items, may_use_output || team.self == root);
  if (!pair_up(schedule, team, tree, partial)) return;
  // In a tree of at most two levels, the root receives no more bytes than it would with recursive halving.
  if (tree.leaves() <= 4 || team.crowded || !splits_items(tree, input.bytes, items.count)) {
    return reduce_up_the_tree(schedule, team, tree, partial, 1, root);
  }
  halve_items(schedule, team, tree, partial, tree.leaves());
  join_shares(schedule, team, tree, partial, tree.leaves(), tree.leaf_of(root));
}

void allreduce_in(Schedule& schedule, const Team& team, const Items& items) {
  const ItemArrays arrays(schedule);
  const Buffer output = arrays.buffer(items.output, items.count);
  if (team.size == 1 || is_flat(team, output.bytes)) {
    reduce_in(schedule, team, items, 0, true);
    return broadcast_in(schedule, team, output, 0);
  }
  const ReductionTree tree(team.size);
  // When each member sends to each other one, half of the data of all crosses between two sockets.
  if (tree.pairs() > 0 && !spans_sockets(team) && items.count >= team.size &&
      output.bytes >= tuning.coll.pairwise_allreduce_min_share_bytes * team.size) {
    return allreduce_in_shares(schedule, team, items);
  }
  PartialResult partial(schedule, team, items, true);
  if (!pair_up(schedule, team, tree, partial)) return share_with_pair(schedule, team, tree, output);
  if (splits_items(tree, output.bytes, items.count)) {
    halve_items(schedule, team, tree, partial, tree.leaves());
    join_shares(schedule, team, tree, partial, tree.leaves());
  } else {
    for (int distance = 1; distance < tree.leaves(); distance *= 2) {
      partial.exchange_and_combine(tree.member_at(tree.leaf_of(team.self) ^ distance));
    }
  }
  share_with_pair(schedule, team, tree, output);
}

void allreduce_through_leaders(Schedule& schedule, const Team& team, const Items& items, int leaders,
                               FunctionRef<void(int leaf, const Items& share)> between_nodes) {
  const ReductionTree tree(team.size);
  PartialResult partial(schedule, team, items, true);
  if (pair_up(schedule, team, tree, partial)) {
    halve_items(schedule, team, tree, partial, leaders);
    reduce_up_the_tree(schedule, team, tree, partial, leaders, 0);
    if (const int leaf = tree.leaf_of(team.self); leaf < leaders) {
      const ItemRange share = share_after(partial.all(), leaf, leaders);
      std::byte* ours = ItemArrays(schedule).at(items.output, share.first);
      between_nodes(leaf, {ours, ours, share.count()});
    }
    hand_down_the_tree(schedule, team, tree, partial, leaders);
    join_shares(schedule, team, tree, partial, leaders);
  }
  share_with_pair(schedule, team, tree, partial.output(partial.all()));
}

void reduce_shares_in(Schedule& schedule, const Team& team, const std::byte* input, std::byte* output,
                      FunctionRef<ItemRange(int)> share_of) {
  const ItemArrays arrays(schedule);
  const ItemRange ours = share_of(team.self);
  const Items items{arrays.at(input, ours.first), output, ours.count()};
  if (team.size == 1) return reduce_in(schedule, team, items, 0, true);
  for (int distance = 1; distance < team.size; ++distance) {
    const int member = team.around(distance);
    if (share_of(member).count() != 0) schedule.send(team[member], arrays.buffer(input, share_of(member)));
  }
  if (items.count == 0) return schedule.await();
  if (team.size == 2 && input != output) {
    PartialResult partial(schedule, team, items, true);
    return partial.combine_with(team.self ^ 1, partial.all());
  }
  collect_and_combine(schedule, team, items);
}

// Recursive halving leaves each leaf with the slot whose index is its own with the bits reversed. So the shares of each
// leaf are first copied to that slot.
void reduce_shares_by_halving(Schedule& schedule, const Team& team, const Items& items,
                              FunctionRef<ItemRange(int)> share_of) {
  const ItemArrays arrays(schedule);
  const ReductionTree tree(team.size);
  const auto slots_of = [&](int leaf, int distance) { return share_after({0, tree.leaves()}, leaf, distance); };
  std::byte* slots = arrays.take(items.count);
  auto* starts = schedule.scratch().take_array<Count>(tree.leaves() + 1);
  starts[0] = 0;
  for (int slot = 0; slot < tree.leaves(); ++slot) {
    const int first = tree.member_at(static_cast<int>(slots_of(slot, tree.leaves()).first));
    const ItemRange shares{share_of(first).first, share_of(tree.is_paired(first) ? first + 1 : first).last};
    starts[slot + 1] = starts[slot] + shares.count();
    schedule.copy(arrays.buffer(items.input, shares), arrays.buffer(slots, ItemRange{starts[slot], starts[slot + 1]}));
  }
  const auto items_of = [&](int leaf, int distance) {
    return ItemRange{starts[slots_of(leaf, distance).first], starts[slots_of(leaf, distance).last]};
  };

  const Buffer output = arrays.buffer(items.output, share_of(team.self).count());
  PartialResult partial(schedule, team, {slots, slots, items.count}, true);
  if (pair_up(schedule, team, tree, partial)) {
    halve_items(schedule, team, tree, partial, tree.leaves(), items_of);
    const ItemRange left = items_of(tree.leaf_of(team.self), tree.leaves());
    const Count middle = left.first + share_of(team.self).count();
    if (tree.is_paired(team.self)) schedule.send(team[team.self ^ 1], partial.current({middle, left.last}));
    schedule.copy(partial.current({left.first, middle}), output);
  } else {
    schedule.receive(team[team.self ^ 1], output);
  }
  schedule.await();
}

}  // namespace mpid::coll

#include "libmpi/coll/group_nodes.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "libmpi/p2p/processes.hpp"

namespace mpid::coll {

GroupNodes::GroupNodes(const comm::Group& group) : Object(ObjectKind::group) {
  std::unordered_map<std::uint32_t, int> numbers;
  std::vector<int> nodes(group.size());
  std::vector<int> sizes;
  for (int rank = 0; rank < group.size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(p2p::node_of(group.process(rank)), static_cast<int>(sizes.size()));
    if (is_new) sizes.push_back(0);
    ++sizes[nodes[rank] = entry->second];
  }
  smallest_size = std::ranges::min(sizes);
  largest_size = std::ranges::max(sizes);
  if (largest_size == 1) return;

  starts.resize(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  if (!std::ranges::is_sorted(nodes)) {
    std::vector<int> next = starts;
    ranks.resize(group.size());
    for (int rank = 0; rank < group.size(); ++rank) ranks[next[nodes[rank]]++] = rank;
    node_of_rank = std::move(nodes);
  }
  for (std::size_t node = 0; node < sizes.size(); ++node) leaders.push_back(rank_at(starts[node]));
  const int own = node_of(group.rank());
  for (int position = starts[own]; position < starts[own + 1]; ++position) neighbours.push_back(rank_at(position));
}

const GroupNodes& GroupNodes::of(comm::Group& group) {
  if (!group.collective_cache) group.collective_cache = make_ref<GroupNodes>(group);
  return static_cast<const GroupNodes&>(*group.collective_cache);
}

int GroupNodes::node_of(int rank) const {
  if (!ranks.empty()) return node_of_rank[rank];
  return static_cast<int>(std::ranges::upper_bound(starts, rank) - starts.begin()) - 1;
}

}  // namespace mpid::coll

#include "libmpi/coll/team.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "libmpi/p2p/processes.hpp"

namespace mpid::coll {
namespace {

bool on_one_node(const comm::Group& group) {
  for (int rank = 1; rank < group.size(); ++rank) {
    if (p2p::node_of(group.process(rank)) != p2p::node_of(group.process(0))) return false;
  }
  return true;
}

}  // namespace

Placement::Placement(const comm::Communicator& communicator)
    : Object(ObjectKind::group),
      everyone_{.group = &communicator.group(), .size = communicator.size(), .self = communicator.rank()} {
  // Processes of different worlds do not know each other's nodes, so they treat the communicator as flat.
  if (!communicator.group().spans_worlds()) {
    if (on_one_node(communicator.group())) {
      everyone_.crowded = p2p::welcome().crowded;
      everyone_.on_one_node = true;
      shares_memory_ = !communicator.is_inter() && p2p::shares_memory(everyone_[everyone_.around(1)].process);
    } else {
      sort_by_node(communicator.group());
    }
  }
  peers_ = everyone_;
  if (communicator.is_inter()) {
    peers_ = {.group = &communicator.peers(), .size = communicator.peer_count(), .self = -1, .remote = true};
  }
}

void Placement::sort_by_node(const comm::Group& group) {
  std::unordered_map<std::uint32_t, int> numbers;
  std::vector<int> node_of_rank(group.size());
  for (int rank = 0; rank < group.size(); ++rank) {
    const int unused = static_cast<int>(numbers.size());
    node_of_rank[rank] = numbers.try_emplace(p2p::node_of(group.process(rank)), unused).first->second;
  }
  if (numbers.size() == node_of_rank.size()) return;

  node_of_rank_ = std::move(node_of_rank);
  nodes_follow_ranks_ = std::is_sorted(node_of_rank_.begin(), node_of_rank_.end());
  node_starts_.resize(numbers.size() + 1);
  for (const int node : node_of_rank_) ++node_starts_[node + 1];
  smallest_node_size_ = *std::min_element(node_starts_.begin() + 1, node_starts_.end());
  largest_node_size_ = *std::max_element(node_starts_.begin() + 1, node_starts_.end());
  std::partial_sum(node_starts_.begin(), node_starts_.end(), node_starts_.begin());

  std::vector<int> next = node_starts_;
  by_node_.resize(group.size());
  for (int rank = 0; rank < group.size(); ++rank) by_node_[next[node_of_rank_[rank]]++] = rank;
  for (std::size_t node = 0; node < numbers.size(); ++node) leaders_.push_back(by_node_[node_starts_[node]]);
}

Hierarchy Placement::hierarchy(int root) const {
  const int node = node_of_rank_[everyone_.self];
  const int* first = by_node_.data() + node_starts_[node];
  const int* last = by_node_.data() + node_starts_[node + 1];
  const auto member = [&](int rank) { return static_cast<int>(std::lower_bound(first, last, rank) - first); };
  return {.node = {.group = everyone_.group,
                   .ranks = first,
                   .size = static_cast<int>(last - first),
                   .self = member(everyone_.self),
                   .crowded = p2p::welcome().crowded,
                   .on_one_node = true},
          .leader = node == node_of_rank_[root] ? member(root) : 0,
          .leaders = {.group = everyone_.group,
                      .ranks = leaders_.data(),
                      .size = static_cast<int>(leaders_.size()),
                      .self = node,
                      .substituted = node_of_rank_[root],
                      .substitute = root},
          .root = node_of_rank_[root]};
}

}  // namespace mpid::coll

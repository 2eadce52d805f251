#include "libmpi/comm/group.hpp"

#include <algorithm>
#include <numeric>

#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::comm {
namespace {

void require_rank(const Group& group, int rank) {
  if (rank < 0 || rank >= group.size()) fail(ErrorCode::rank, "rank {} is not in a group of {}", rank, group.size());
}

// For each rank of the group, whether `ranks` names it.
std::vector<bool> marked(const Group& group, std::span<const int> ranks) {
  std::vector<bool> marks(group.size());
  for (const int rank : ranks) {
    require_rank(group, rank);
    if (marks[rank]) fail(ErrorCode::rank, "rank {} is named twice", rank);
    marks[rank] = true;
  }
  return marks;
}

std::vector<transport::ProcessIndex> members_without(const Group& group, const Group& other) {
  std::vector<transport::ProcessIndex> members = group.members();
  std::erase_if(members, [&](transport::ProcessIndex process) { return other.contains(process); });
  return members;
}

Ref<Group> derived_from(const Group& origin, std::vector<transport::ProcessIndex> members) {
  Ref<Group> group = make_group(std::move(members));
  if (group->size() > 0) group->session = origin.session;
  return group;
}

}  // namespace

Group::Group(transport::ProcessIndex first, int size) : Object(object_kind), first_(first), size_(size) {
  if (size == 0) return;
  rank_ = rank_of(p2p::own_process());
  spans_worlds_ = process(size - 1) >= p2p::world_size();
}

Group::Group(std::vector<transport::ProcessIndex> members)
    : Object(object_kind), size_(static_cast<int>(members.size())), members_(std::move(members)) {
  const transport::ProcessIndex own = p2p::own_process();
  const transport::ProcessIndex first_foreign = p2p::world_size();
  for (int rank = 0; rank < size_; ++rank) {
    if (members_[rank] == own) rank_ = rank;
    spans_worlds_ |= members_[rank] >= first_foreign;
  }
}

int Group::rank_of(transport::ProcessIndex process) const {
  if (members_.empty()) {
    const transport::ProcessIndex offset = process - first_;
    return offset < static_cast<transport::ProcessIndex>(size_) ? static_cast<int>(offset) : no_rank;
  }
  const auto process_of = [this](int rank) { return members_[rank]; };
  if (ranks_by_process_.empty()) {
    ranks_by_process_.resize(members_.size());
    std::iota(ranks_by_process_.begin(), ranks_by_process_.end(), 0);
    std::ranges::sort(ranks_by_process_, {}, process_of);
  }
  const auto found = std::ranges::lower_bound(ranks_by_process_, process, {}, process_of);
  return found != ranks_by_process_.end() && process_of(*found) == process ? *found : no_rank;
}

std::vector<transport::ProcessIndex> Group::members() const {
  if (!members_.empty()) return members_;
  std::vector<transport::ProcessIndex> members(size_);
  std::iota(members.begin(), members.end(), first_);
  return members;
}

Group& empty_group() {
  static Group& group = *new Group(0, 0);
  return group;
}

Ref<Group> make_group(std::vector<transport::ProcessIndex> members) {
  if (members.empty()) return empty_group();
  const auto gap = std::ranges::adjacent_find(
      members, [](transport::ProcessIndex one, transport::ProcessIndex next) { return next != one + 1; });
  if (gap == members.end()) return make_ref<Group>(members.front(), static_cast<int>(members.size()));
  return make_ref<Group>(std::move(members));
}

Ref<Group> group_union(const Group& first, const Group& second) {
  std::vector<transport::ProcessIndex> members = first.members();
  for (const transport::ProcessIndex process : members_without(second, first)) members.push_back(process);
  return derived_from(first.session ? first : second, std::move(members));
}

Ref<Group> group_intersection(const Group& first, const Group& second) {
  std::vector<transport::ProcessIndex> members = first.members();
  std::erase_if(members, [&](transport::ProcessIndex process) { return !second.contains(process); });
  return derived_from(first, std::move(members));
}

Ref<Group> group_difference(const Group& first, const Group& second) {
  return derived_from(first, members_without(first, second));
}

Ref<Group> group_including(const Group& group, std::span<const int> ranks) {
  marked(group, ranks);
  std::vector<transport::ProcessIndex> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back(group.process(rank));
  return derived_from(group, std::move(members));
}

Ref<Group> group_excluding(const Group& group, std::span<const int> ranks) {
  const std::vector<bool> excluded = marked(group, ranks);
  std::vector<transport::ProcessIndex> members;
  for (int rank = 0; rank < group.size(); ++rank) {
    if (!excluded[rank]) members.push_back(group.process(rank));
  }
  return derived_from(group, std::move(members));
}

std::vector<int> ranks_in(const Group& group, std::span<const RankRange> ranges) {
  std::vector<int> ranks;
  for (const auto& [first, last, stride] : ranges) {
    const std::int64_t distance = std::int64_t{last} - first;
    if (stride == 0 || distance * stride < 0) {
      fail(ErrorCode::arg, "a stride of {} does not lead from rank {} to rank {}", stride, first, last);
    }
    for (std::int64_t step = 0; step <= distance / stride; ++step) {
      ranks.push_back(static_cast<int>(first + step * stride));
      require_rank(group, ranks.back());
    }
    if (std::ssize(ranks) > group.size()) fail(ErrorCode::rank, "the ranges name a rank twice");
  }
  return ranks;
}

Comparison compare(const Group& first, const Group& second) {
  if (&first == &second) return Comparison::identical;
  if (first.size() != second.size()) return Comparison::unequal;
  Comparison comparison = Comparison::identical;
  for (int rank = 0; rank < first.size(); ++rank) {
    if (first.process(rank) == second.process(rank)) continue;
    if (!second.contains(first.process(rank))) return Comparison::unequal;
    comparison = Comparison::similar;
  }
  return comparison;
}

}  // namespace mpid::comm

// An ordered set of processes. It never changes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libmpi/support/object.hpp"
#include "libmpi/transport/process_id.hpp"

namespace mpid::comm {

// The rank of a process in a group that it is not in; MPI_UNDEFINED of the standard ABI.
inline constexpr int no_rank = -32766;

class Group : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::group;

  Group(transport::ProcessIndex first, int size);                // consecutive processes, which cost no memory each
  explicit Group(std::vector<transport::ProcessIndex> members);  // all different

  int size() const { return size_; }
  int rank() const { return rank_; }  // of this process, or no_rank
  transport::ProcessIndex process(int rank) const {
    return members_.empty() ? first_ + static_cast<transport::ProcessIndex>(rank)
                            : members_[static_cast<std::size_t>(rank)];
  }
  int rank_of(transport::ProcessIndex process) const;  // or no_rank
  bool contains(transport::ProcessIndex process) const { return rank_of(process) != no_rank; }
  std::vector<transport::ProcessIndex> members() const;

  // Whether a member belongs to another world than ours, after a spawn or connect.
  bool spans_worlds() const { return spans_worlds_; }

  Ref<Object> session;           // the session that the group derives from, if any
  Ref<Object> collective_cache;  // state that coll/ keeps here

 private:
  transport::ProcessIndex first_ = 0;
  int size_ = 0;
  int rank_ = no_rank;
  bool spans_worlds_ = false;
  std::vector<transport::ProcessIndex> members_;  // empty if they are consecutive
  mutable std::vector<int> ranks_by_process_;     // sorted by process; made on first use
};

Group& empty_group();

// These give empty_group() itself for an empty result.
Ref<Group> make_group(std::vector<transport::ProcessIndex> members);
Ref<Group> group_union(const Group& first, const Group& second);
Ref<Group> group_intersection(const Group& first, const Group& second);
Ref<Group> group_difference(const Group& first, const Group& second);

// They fail for a rank that is out of range or repeated.
Ref<Group> group_including(const Group& group, std::span<const int> ranks);
Ref<Group> group_excluding(const Group& group, std::span<const int> ranks);

struct RankRange {
  int first = 0;
  int last = 0;
  int stride = 0;
};
std::vector<int> ranks_in(const Group& group, std::span<const RankRange> ranges);

enum class Comparison : std::uint8_t { identical, congruent, similar, unequal };  // from most to least alike
Comparison compare(const Group& first, const Group& second);

}  // namespace mpid::comm

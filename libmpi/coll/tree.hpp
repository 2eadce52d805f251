// The binomial tree along which data is scattered from a root or gathered to it.
#pragma once

#include "libmpi/coll/team.hpp"

namespace mpid::coll {

// The members [first, last).
struct MemberRange {
  int first = 0;
  int last = 0;
};

// The head of a range of members repeatedly hands half of the range to a child. So every subtree is a contiguous range,
// whichever member is the root. In a crowded team the tree is flat: all other members are children of the root.
class Tree {
 public:
  Tree(const Team& team, int root) : self_(team.self), flat_(team.crowded), subtree_{0, team.size} {
    if (flat_ && self_ != root) {
      parent_ = root;
      subtree_ = {self_, self_ + 1};
      return;
    }
    for (int head = root; head != self_;) {
      const MemberRange handed = hand_over(subtree_, head);
      if (self_ < handed.first || self_ >= handed.last) continue;
      parent_ = head;
      subtree_ = handed;
      head = handed.first;
    }
  }

  bool has_parent() const { return parent_ >= 0; }
  int parent() const { return parent_; }
  MemberRange subtree() const { return subtree_; }

  // Visits the children's subtrees, the largest first. Each child is the first member of its subtree.
  template <class Visit>
  void for_each_branch(const Visit& visit) const {
    if (flat_) {
      for (int child = subtree_.first; child < subtree_.last; ++child) {
        if (child != self_) visit(MemberRange{child, child + 1});
      }
      return;
    }
    for (MemberRange kept = subtree_; kept.last - kept.first > 1;) visit(hand_over(kept, self_));
  }

 private:
  // Takes the half without `head` out of `members`.
  static MemberRange hand_over(MemberRange& members, int head) {
    const int middle = members.first + ((members.last - members.first) / 2);
    if (head < middle) return {middle, std::exchange(members.last, middle)};
    return {std::exchange(members.first, middle), middle};
  }

  int self_;
  bool flat_;
  int parent_ = -1;
  MemberRange subtree_;
};

}  // namespace mpid::coll

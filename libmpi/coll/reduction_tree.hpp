// The order in which all reduction algorithms combine the operands of a team.
//
// First, adjacent members are paired, from the lowest on, until a power of two of leaves remains. The leaves then form
// a balanced tree, with the lower members always on the left. So a floating-point result has the same bits on every
// member, whatever the algorithm, the root, the count or the load of the node. Non-commutative operations need no
// special case.
#pragma once

#include <bit>

namespace mpid::coll {

class ReductionTree {
 public:
  // The lower member of a pair acts for its leaf, unless the upper one is the root.
  explicit ReductionTree(int members, int root = 0)
      : leaves_(static_cast<int>(std::bit_floor(static_cast<unsigned>(members)))),
        pairs_(members - leaves_),
        root_(root) {}

  int leaves() const { return leaves_; }
  int pairs() const { return pairs_; }
  bool is_paired(int member) const { return member < 2 * pairs_; }
  int leaf_of(int member) const { return is_paired(member) ? member / 2 : member - pairs_; }
  int member_at(int leaf) const {
    if (leaf >= pairs_) return leaf + pairs_;
    return leaf == root_ / 2 ? root_ : 2 * leaf;
  }

 private:
  int leaves_;
  int pairs_;
  int root_;
};

}  // namespace mpid::coll

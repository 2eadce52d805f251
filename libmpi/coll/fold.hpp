#pragma once

#include <bit>

#include "libmpi/coll/reduction_tree.hpp"
#include "libmpi/coll/schedule.hpp"

namespace mpid::coll {

// Combines one operand of each member in the order of reduction_tree.hpp. There must be at least two.
template <class OperandOf>
class Fold {
 public:
  Fold(op::Kernel kernel, int members, OperandOf operand_of, Count count, std::uint64_t bytes)
      : kernel_(kernel), tree_(members), operand_of_(operand_of), count_(count), bytes_(bytes) {}

  // `out` may be the first operand, but no other. `spare` is scratch memory from spare_for_fold().
  void into(std::byte* out, std::byte* spare) const { subtree(0, tree_.leaves(), out, spare); }

 private:
  const std::byte* subtree(int first, int width, std::byte* out, std::byte* spare) const {
    if (width > 1) {
      const std::byte* left = subtree(first, width / 2, out, spare);
      kernel_(left, subtree(first + (width / 2), width / 2, spare, spare + bytes_), out, count_);
      return out;
    }
    const int member = tree_.member_at(first);
    if (!tree_.is_paired(member)) return operand_of_(member);
    kernel_(operand_of_(member), operand_of_(member + 1), out, count_);
    return out;
  }

  op::Kernel kernel_;
  ReductionTree tree_;
  OperandOf operand_of_;
  Count count_;
  std::uint64_t bytes_;
};

inline std::byte* spare_for_fold(Schedule& schedule, int members, std::uint64_t bytes) {
  return schedule.scratch().take(std::bit_width(static_cast<unsigned>(members)) * bytes);
}

}  // namespace mpid::coll

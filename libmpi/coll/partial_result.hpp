// A member's intermediate result of a reduction, and the arrays of items that hold it.
#pragma once

#include "libmpi/coll/plans.hpp"

namespace mpid::coll {

// The items [first, last).
struct ItemRange {
  Count first = 0;
  Count last = 0;

  Count count() const { return last - first; }
};

// Arrays of the items that a schedule reduces, which have the layout of the user's type.
class ItemArrays {
 public:
  explicit ItemArrays(Schedule& schedule) : schedule_(schedule), type_(*schedule.reduction().type) {}

  std::uint64_t bytes(Count count) const { return count * type_.size(); }
  std::byte* at(const std::byte* array, Count index) const {
    return datatype::Datatype::displaced(array, index * type_.extent());
  }
  Buffer buffer(const std::byte* array, Count count) const { return type_.buffer(array, count); }
  Buffer buffer(const std::byte* array, ItemRange range) const { return buffer(at(array, range.first), range.count()); }

  // Makes room for `copies` arrays of `count` items; their addresses are the bases of the blocks.
  Blocks take(int copies, Count count) const;
  std::byte* take(Count count) const { return take(1, count).first.base; }

 private:
  Schedule& schedule_;
  const datatype::Datatype& type_;
};

// The partial result starts as the input, which is never written. Combined items go to the output, or to scratch memory
// if this member may not use the output.
class PartialResult {
 public:
  PartialResult(Schedule& schedule, const Team& team, const Items& items, bool may_use_output)
      : schedule_(schedule), arrays_(schedule), team_(team), items_(items), has_output_(may_use_output) {}

  ItemRange all() const { return {0, items_.count}; }
  Buffer current(ItemRange range) const { return arrays_.buffer(items_.input, range); }
  Buffer output(ItemRange range) { return arrays_.buffer(output_array(), range); }

  // Both combine our items with those of `member`, the lower member's on the left, and wait for the round's transfers.
  // Afterwards only `range` is valid.
  void combine_with(int member, ItemRange range) { combine_with(member, range, false); }
  void exchange_and_combine(int member);

 private:
  void combine_with(int member, ItemRange range, bool being_sent);
  std::byte* output_array();

  Schedule& schedule_;
  ItemArrays arrays_;
  const Team& team_;
  Items items_;
  bool has_output_;
  std::byte* arriving_ = nullptr;
  Count arriving_room_ = -1;
};

}  // namespace mpid::coll

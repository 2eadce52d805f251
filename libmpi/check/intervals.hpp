#pragma once

#include <algorithm>
#include <map>

#include "libmpi/check/labels.hpp"

namespace mpid::check {

// Ranges with a value each, searched by overlap.
template <class Value>
class Intervals {
 public:
  struct Entry {
    Count end;
    Value value;
  };
  using Position = typename std::multimap<Count, Entry>::iterator;

  Position add(Range range, Value value) {
    longest_ = std::max(longest_, range.end - range.first);
    return entries_.emplace(range.first, Entry{range.end, std::move(value)});
  }
  void remove(Position position) {
    entries_.erase(position);
    if (entries_.empty()) longest_ = 0;
  }
  std::size_t size() const { return entries_.size(); }

  // To bound the time, it looks only at the ranges that start nearest.
  void for_each_overlap(Range range, const auto& visit) const {
    constexpr int max_looks = 64;
    auto each = entries_.lower_bound(range.end);
    for (int looks = 0; looks < max_looks && each != entries_.begin() && (--each)->first + longest_ > range.first;
         ++looks) {
      if (each->second.end > range.first) visit(each->second.value);
    }
  }

 private:
  std::multimap<Count, Entry> entries_;
  Count longest_ = 0;
};

// The runs of a part's memory in ascending order, from `origin` on. None if there may be more than `most`.
std::vector<Range> runs_of(const watch::Part& part, Count origin, std::size_t most);

}  // namespace mpid::check

// The inner nodes of a shape, and how they are put together.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "libmpi/datatype/shape.hpp"

namespace mpid::datatype {

// Two or more items, none of them empty. Each has an offset, a size and an inner pattern; each of these three is either
// stated once for all items, or listed. Offsets count from the first byte of the first item.
struct Pattern {
  Count count = 0;

  Count stride = 0;
  std::vector<Count> offsets;

  Count item_bytes = 0;
  std::vector<Count> starts;  // each item's start in the packed stream, and the end of the last

  std::shared_ptr<const Pattern> inner;  // null: each item is contiguous
  std::vector<std::shared_ptr<const Pattern>> inners;

  Count offset_of(Count item) const { return offsets.empty() ? item * stride : offsets[item]; }
  Count start_of(Count item) const { return starts.empty() ? item * item_bytes : starts[item]; }
  Count bytes_of(Count item) const { return starts.empty() ? item_bytes : starts[item + 1] - starts[item]; }
  const Pattern* inner_of(Count item) const { return inners.empty() ? inner.get() : inners[item].get(); }
  Count item_at(Count position) const {
    if (starts.empty()) return position / item_bytes;
    return std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1;
  }

  bool uniform_items() const { return starts.empty() && inners.empty(); }
  bool only_runs() const { return inner == nullptr && inners.empty(); }
};

// The caller has made sure that no size or offset overflows.
Shape repeat(const Shape& shape, Count count, Count stride);

class ShapeList {
 public:
  void append(Shape shape);
  Shape finish() const;

 private:
  std::vector<Shape> items_;
};

}  // namespace mpid::datatype

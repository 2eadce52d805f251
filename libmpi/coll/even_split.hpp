#pragma once

namespace mpid::coll {

// `items` consecutive things in `parts` runs, whose lengths differ by one at most.
struct EvenSplit {
  int items = 0;
  int parts = 0;

  int first_in(int part) const { return part * items / parts; }  // also for one past the last
  int part_of(int item) const { return (((item + 1) * parts) - 1) / items; }
};

}  // namespace mpid::coll

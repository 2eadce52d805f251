// How a constructor gets a type's bounds from those of its blocks. Open MPI and MPICH each depart from the standard,
// and a program that was built for one of them lays its arrays and files out by the extents that it gets there.
#pragma once

#include <cstdint>

namespace mpid::datatype {

struct Definition;

enum class Convention : std::uint8_t { standard, open_mpi, mpich };

struct BoundsRules {
  enum class Padding : std::uint8_t { none, at_end, after_each_block };  // of the extent, to the strictest alignment
  enum class EmptyTypes : std::uint8_t { ignored, count_if_marked, count };

  Padding padding = Padding::at_end;
  EmptyTypes empty_types = EmptyTypes::count_if_marked;
  bool empty_blocks_count = false;
  bool marks_are_inherited = true;  // if false, only MPI_LB and MPI_UB themselves override other bounds
};

BoundsRules bounds_rules_for(const Definition& definition);

}  // namespace mpid::datatype

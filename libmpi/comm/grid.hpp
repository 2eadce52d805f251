// The arithmetic of Cartesian grids. Ranks run in row-major order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libmpi/comm/topology.hpp"

namespace mpid::comm {

using Dimensions = std::span<const Topology::Dimension>;

// Fails if a dimension is not positive, or the grid has more points than there are `processes`.
int grid_size(Dimensions dimensions, int processes);

std::vector<int> grid_coordinates(Dimensions dimensions, int rank);
int grid_rank(Dimensions dimensions, std::span<const int> coordinates);  // fails beyond an edge that does not wrap

// The rank that lies `steps` away along one dimension, or no_process.
int grid_neighbour(Dimensions dimensions, int rank, std::size_t direction, std::int64_t steps);

// Replaces the zeros among `sizes`, largest first and as evenly as possible, so that the product is `processes`.
void balance_grid(int processes, std::span<int> sizes);

}  // namespace mpid::comm

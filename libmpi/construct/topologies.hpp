// Communicators with a topology. All calls are collective, and none reorders ranks.
#pragma once

#include <span>
#include <vector>

#include "libmpi/comm/communicator.hpp"

namespace mpid::construct {

// Both are null for the processes that are left over.
Ref<comm::Communicator> create_grid(comm::Communicator& parent, std::vector<comm::Topology::Dimension> dimensions);
Ref<comm::Communicator> create_graph(comm::Communicator& parent, std::span<const int> edge_ends,
                                     std::span<const int> edges);

// The part of a grid, through this process, that has only the dimensions whose flag is set.
Ref<comm::Communicator> slice_grid(comm::Communicator& grid, std::span<const int> keep_flags);

std::span<const int> graph_neighbours(const comm::Topology& graph, int node);

struct Edge {
  int source = 0;
  int destination = 0;
  int weight = 0;
};

// From the edges that end and begin at this process.
Ref<comm::Communicator> create_distributed_graph(comm::Communicator& parent, std::span<const Edge> incoming,
                                                 std::span<const Edge> outgoing, bool weighted);
// From edges that any process may know.
Ref<comm::Communicator> create_distributed_graph(comm::Communicator& parent, std::span<const Edge> known,
                                                 bool weighted);

}  // namespace mpid::construct

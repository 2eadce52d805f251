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

// MPI_Cart_sub: the subgrid that contains this process and has only the dimensions whose flag is set.
Ref<comm::Communicator> slice_grid(comm::Communicator& grid, std::span<const int> keep_flags);

std::span<const int> graph_neighbours(const comm::Topology& graph, int node);

struct Edge {
  int source = 0;
  int destination = 0;
  int weight = 0;
};

// MPI_Dist_graph_create_adjacent: each process gives the edges that end and begin at it.
Ref<comm::Communicator> create_distributed_graph(comm::Communicator& parent, std::span<const Edge> incoming,
                                                 std::span<const Edge> outgoing, bool weighted);
// MPI_Dist_graph_create: each process may give any edges.
Ref<comm::Communicator> create_distributed_graph(comm::Communicator& parent, std::span<const Edge> known,
                                                 bool weighted);

}  // namespace mpid::construct

// How the processes of a communicator are arranged, as one of them sees it.
#pragma once

#include <cstdint>
#include <vector>

namespace mpid::comm {

struct Topology {
  enum class Kind : std::uint8_t { cartesian, graph, distributed_graph };
  struct Dimension {
    int size = 0;
    bool periodic = false;
  };

  Kind kind{};

  // Our neighbours, in the order of the neighbourhood collectives. On a grid both lists hold the lower and then the
  // upper neighbour of each dimension, or no_process.
  std::vector<int> sources;
  std::vector<int> destinations;

  std::vector<Dimension> dimensions;  // of a grid

  std::vector<int> edge_ends;  // of a graph: for each node, where its edges end in `edges`
  std::vector<int> edges;

  bool weighted = false;  // of a distributed graph
  std::vector<int> source_weights;
  std::vector<int> destination_weights;
};

}  // namespace mpid::comm

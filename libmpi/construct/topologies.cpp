#include "libmpi/construct/topologies.hpp"

#include <numeric>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/comm/grid.hpp"
#include "libmpi/construct/communicators.hpp"

namespace mpid::construct {
namespace {

Ref<comm::Communicator> first_ranks(comm::Communicator& parent, int count) {
  if (count == parent.size()) return create_subset(parent, parent.group());
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return create_subset(parent, *comm::group_including(parent.group(), ranks));
}

Ref<comm::Communicator> arranged(Ref<comm::Communicator> communicator, comm::Topology topology) {
  communicator->topology = std::make_shared<const comm::Topology>(std::move(topology));
  return communicator;
}

Ref<comm::Communicator> arranged_as_grid(Ref<comm::Communicator> communicator,
                                         std::vector<comm::Topology::Dimension> dimensions) {
  comm::Topology grid{.kind = comm::Topology::Kind::cartesian, .dimensions = std::move(dimensions)};
  for (std::size_t direction = 0; direction < grid.dimensions.size(); ++direction) {
    for (const int step : {-1, 1}) {
      grid.sources.push_back(comm::grid_neighbour(grid.dimensions, communicator->rank(), direction, step));
    }
  }
  grid.destinations = grid.sources;
  return arranged(std::move(communicator), std::move(grid));
}

void require_valid(std::span<const Edge> edges, const comm::Communicator& parent) {
  for (const auto& [source, destination, weight] : edges) {
    for (const int rank : {source, destination}) {
      if (rank < 0 || rank >= parent.size()) {
        fail(ErrorCode::rank, "an edge has rank {}, in a communicator of {}", rank, parent.size());
      }
    }
    if (weight < 0) fail(ErrorCode::arg, "the edge from {} to {} has the weight {}", source, destination, weight);
  }
}

// Sends each edge to the processes at its two ends, and returns those that we get.
std::vector<Edge> deliver(comm::Communicator& parent, std::span<const Edge> edges) {
  std::vector<std::vector<Edge>> by_rank(parent.size());
  for (const Edge& edge : edges) {
    by_rank[edge.source].push_back(edge);
    if (edge.destination != edge.source) by_rank[edge.destination].push_back(edge);
  }
  std::vector<Buffer> out;
  std::vector<std::uint64_t> out_counts;
  for (const std::vector<Edge>& block : by_rank) {
    out.push_back(bytes_at(block.data(), block.size() * sizeof(Edge)));
    out_counts.push_back(block.size());
  }
  std::vector<std::uint64_t> in_counts(parent.size());
  coll::alltoall(parent, out_counts.data(), in_counts.data(), sizeof(std::uint64_t));

  std::uint64_t total = 0;
  for (const std::uint64_t count : in_counts) total += count;
  std::vector<Edge> ours(total);
  std::vector<Buffer> in;
  for (const Edge* next = ours.data(); const std::uint64_t count : in_counts) {
    in.push_back(bytes_at(next, count * sizeof(Edge)));
    next += count;
  }
  coll::alltoallv(parent, out, in);
  return ours;
}

}  // namespace

Ref<comm::Communicator> create_grid(comm::Communicator& parent, std::vector<comm::Topology::Dimension> dimensions) {
  Ref<comm::Communicator> grid = first_ranks(parent, comm::grid_size(dimensions, parent.size()));
  if (!grid) return {};
  return arranged_as_grid(std::move(grid), std::move(dimensions));
}

Ref<comm::Communicator> slice_grid(comm::Communicator& grid, std::span<const int> keep_flags) {
  const comm::Dimensions dimensions = grid.topology->dimensions;
  const std::vector<int> own = comm::grid_coordinates(dimensions, grid.rank());
  std::vector<comm::Topology::Dimension> kept;
  std::vector<int> ranks{0};  // the subgrid's ranks, counting only the dimensions seen so far
  for (std::size_t index = 0; index < dimensions.size(); ++index) {
    const int size = dimensions[index].size;
    const bool keep = keep_flags[index] != 0;
    if (keep) kept.push_back(dimensions[index]);
    for (const int rank : std::exchange(ranks, {})) {
      for (int coordinate = 0; coordinate < size; ++coordinate) {
        if (keep || coordinate == own[index]) ranks.push_back(rank * size + coordinate);
      }
    }
  }
  return arranged_as_grid(create_subset(grid, *comm::group_including(grid.group(), ranks)), std::move(kept));
}

Ref<comm::Communicator> create_graph(comm::Communicator& parent, std::span<const int> edge_ends,
                                     std::span<const int> edges) {
  const auto nodes = static_cast<int>(edge_ends.size());
  if (nodes > parent.size()) fail(ErrorCode::arg, "the graph has {} nodes, the communicator {}", nodes, parent.size());
  for (int previous = 0; const int end : edge_ends) {
    if (end < previous) fail(ErrorCode::arg, "the index of the graph falls from {} to {}", previous, end);
    previous = end;
  }
  for (const int node : edges) {
    if (node < 0 || node >= nodes) fail(ErrorCode::arg, "an edge leads to node {}, in a graph of {}", node, nodes);
  }
  Ref<comm::Communicator> communicator = first_ranks(parent, nodes);
  if (!communicator) return {};
  comm::Topology graph{.kind = comm::Topology::Kind::graph};
  graph.edge_ends.assign(edge_ends.begin(), edge_ends.end());
  graph.edges.assign(edges.begin(), edges.end());
  const std::span<const int> neighbours = graph_neighbours(graph, communicator->rank());
  graph.sources.assign(neighbours.begin(), neighbours.end());
  graph.destinations = graph.sources;
  return arranged(std::move(communicator), std::move(graph));
}

std::span<const int> graph_neighbours(const comm::Topology& graph, int node) {
  const int begin = node == 0 ? 0 : graph.edge_ends[node - 1];
  return std::span{graph.edges}.subspan(begin, graph.edge_ends[node] - begin);
}

Ref<comm::Communicator> create_distributed_graph(comm::Communicator& parent, std::span<const Edge> incoming,
                                                 std::span<const Edge> outgoing, bool weighted) {
  require_valid(incoming, parent);
  require_valid(outgoing, parent);
  comm::Topology graph{.kind = comm::Topology::Kind::distributed_graph, .weighted = weighted};
  for (const Edge& edge : incoming) {
    graph.sources.push_back(edge.source);
    graph.source_weights.push_back(edge.weight);
  }
  for (const Edge& edge : outgoing) {
    graph.destinations.push_back(edge.destination);
    graph.destination_weights.push_back(edge.weight);
  }
  return arranged(duplicate(parent), std::move(graph));
}

Ref<comm::Communicator> create_distributed_graph(comm::Communicator& parent, std::span<const Edge> known,
                                                 bool weighted) {
  require_valid(known, parent);
  std::vector<Edge> incoming;
  std::vector<Edge> outgoing;
  for (const Edge& edge : deliver(parent, known)) {
    if (edge.destination == parent.rank()) incoming.push_back(edge);
    if (edge.source == parent.rank()) outgoing.push_back(edge);
  }
  return create_distributed_graph(parent, incoming, outgoing, weighted);
}

}  // namespace mpid::construct

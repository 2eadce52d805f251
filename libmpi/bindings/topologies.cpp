#include "libmpi/construct/topologies.hpp"

#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/communicators.hpp"
#include "libmpi/bindings/hints.hpp"
#include "libmpi/comm/grid.hpp"

namespace mpid::bindings {
namespace {

const comm::Topology& checked_topology(MPI_Comm comm, comm::Topology::Kind kind, const char* noun) {
  const comm::Topology* topology = checked<comm::Communicator>(comm).topology.get();
  if (topology == nullptr || topology->kind != kind) fail(ErrorCode::topology, "the communicator has no {}", noun);
  return *topology;
}

comm::Dimensions checked_grid(MPI_Comm comm) {
  return checked_topology(comm, comm::Topology::Kind::cartesian, "Cartesian topology").dimensions;
}

const comm::Topology& checked_graph(MPI_Comm comm) {
  return checked_topology(comm, comm::Topology::Kind::graph, "graph topology");
}

const comm::Topology& checked_distributed_graph(MPI_Comm comm) {
  return checked_topology(comm, comm::Topology::Kind::distributed_graph, "distributed graph topology");
}

int checked_node(MPI_Comm comm, int rank) {
  return checked_member(checked<comm::Communicator>(comm).group(), rank, "rank");
}

void require_dimension_count(int ndims) {
  if (ndims < 0) fail(ErrorCode::dims, "the number of dimensions is {}", ndims);
}

std::vector<comm::Topology::Dimension> checked_dimensions(int ndims, const int* dims, const int* periods) {
  require_dimension_count(ndims);
  checked_array(periods, ndims, "the periods");
  std::vector<comm::Topology::Dimension> dimensions;
  for (const int size : checked_array(dims, ndims, "the dimensions")) dimensions.push_back({size, *periods++ != 0});
  return dimensions;
}

// An array with room for one number for each dimension.
std::span<int> checked_room(int* out, int maxdims, comm::Dimensions dimensions, const char* name) {
  const auto count = static_cast<int>(dimensions.size());
  if (maxdims < count)
    fail(ErrorCode::arg, "the grid has {} dimensions, but {} have room for {}", count, name, maxdims);
  return checked_array(out, count, name);
}

// The first `count` ranks keep their numbers, and the others are left out.
int rank_among_first(const comm::Communicator& communicator, int count) {
  return communicator.rank() < count ? communicator.rank() : MPI_UNDEFINED;
}

void add_weights(std::span<construct::Edge> edges, const int* weights) {
  if (weights == MPI_UNWEIGHTED || edges.empty()) return;
  if (weights == MPI_WEIGHTS_EMPTY || weights == nullptr)
    fail(ErrorCode::arg, "{} edges have no weights", edges.size());
  for (construct::Edge& edge : edges) edge.weight = *weights++;
}

void store_weights(int* out, int capacity, const comm::Topology& graph, std::span<const int> weights) {
  if (graph.weighted && out != MPI_UNWEIGHTED && out != MPI_WEIGHTS_EMPTY)
    store_array(out, capacity, weights, "weights");
}

void mpi_topo_test(MPI_Comm comm, int* status) {
  const comm::Topology* topology = checked<comm::Communicator>(comm).topology.get();
  const int by_kind[] = {MPI_CART, MPI_GRAPH, MPI_DIST_GRAPH};
  store(status, topology == nullptr ? MPI_UNDEFINED : by_kind[static_cast<int>(topology->kind)]);
}

void mpi_dims_create(int nnodes, int ndims, int* dims) {
  require_dimension_count(ndims);
  comm::balance_grid(nnodes, checked_array(dims, ndims, "the dimensions"));
}

void mpi_cart_create(MPI_Comm comm_old, int ndims, const int* dims, const int* periods, int /*reorder*/,
                     MPI_Comm* comm_cart) {
  comm::Communicator& parent = checked_intra(comm_old);
  give_communicator(comm_cart,
                    [&] { return construct::create_grid(parent, checked_dimensions(ndims, dims, periods)); });
}

void mpi_cart_map(MPI_Comm comm, int ndims, const int* dims, const int* periods, int* newrank) {
  const comm::Communicator& parent = checked_intra(comm);
  store(newrank, rank_among_first(parent, comm::grid_size(checked_dimensions(ndims, dims, periods), parent.size())));
}

void mpi_cart_sub(MPI_Comm comm, const int* remain_dims, MPI_Comm* newcomm) {
  const auto keep_flags = checked_array(remain_dims, static_cast<int>(checked_grid(comm).size()), "the dimensions");
  give_communicator(newcomm, [&] { return construct::slice_grid(checked<comm::Communicator>(comm), keep_flags); });
}

void mpi_cartdim_get(MPI_Comm comm, int* ndims) { store(ndims, checked_grid(comm).size()); }

void mpi_cart_coords(MPI_Comm comm, int rank, int maxdims, int* coords) {
  const comm::Dimensions dimensions = checked_grid(comm);
  const std::span<int> room = checked_room(coords, maxdims, dimensions, "the coordinates");
  std::ranges::copy(comm::grid_coordinates(dimensions, checked_node(comm, rank)), room.begin());
}

void mpi_cart_get(MPI_Comm comm, int maxdims, int* dims, int* periods, int* coords) {
  const comm::Dimensions dimensions = checked_grid(comm);
  const std::span<int> sizes = checked_room(dims, maxdims, dimensions, "the dimensions");
  const std::span<int> flags = checked_room(periods, maxdims, dimensions, "the periods");
  std::ranges::transform(dimensions, sizes.begin(), &comm::Topology::Dimension::size);
  std::ranges::transform(dimensions, flags.begin(), &comm::Topology::Dimension::periodic);
  mpi_cart_coords(comm, checked<comm::Communicator>(comm).rank(), maxdims, coords);
}

void mpi_cart_rank(MPI_Comm comm, const int* coords, int* rank) {
  const comm::Dimensions dimensions = checked_grid(comm);
  store(rank,
        comm::grid_rank(dimensions, checked_array(coords, static_cast<int>(dimensions.size()), "the coordinates")));
}

void mpi_cart_shift(MPI_Comm comm, int direction, int disp, int* rank_source, int* rank_dest) {
  const comm::Dimensions dimensions = checked_grid(comm);
  if (direction < 0 || direction >= std::ssize(dimensions)) {
    fail(ErrorCode::arg, "the direction is {}, in a grid of {} dimensions", direction, dimensions.size());
  }
  const int rank = checked<comm::Communicator>(comm).rank();
  store(rank_source, abi_rank(comm::grid_neighbour(dimensions, rank, direction, -std::int64_t{disp})));
  store(rank_dest, abi_rank(comm::grid_neighbour(dimensions, rank, direction, disp)));
}

void mpi_graph_create(MPI_Comm comm_old, int nnodes, const int* index, const int* edges, int /*reorder*/,
                      MPI_Comm* comm_graph) {
  comm::Communicator& parent = checked_intra(comm_old);
  const std::span<const int> edge_ends = checked_array(index, nnodes, "the index");
  const std::span<const int> all_edges = checked_array(edges, nnodes == 0 ? 0 : edge_ends.back(), "the edges");
  give_communicator(comm_graph, [&] { return construct::create_graph(parent, edge_ends, all_edges); });
}

void mpi_graph_map(MPI_Comm comm, int nnodes, const int* index, const int* /*edges*/, int* newrank) {
  const comm::Communicator& parent = checked_intra(comm);
  checked_array(index, nnodes, "the index");
  if (nnodes > parent.size())
    fail(ErrorCode::arg, "the graph has {} nodes, the communicator {}", nnodes, parent.size());
  store(newrank, rank_among_first(parent, nnodes));
}

void mpi_graphdims_get(MPI_Comm comm, int* nnodes, int* nedges) {
  const comm::Topology& graph = checked_graph(comm);
  store(nnodes, graph.edge_ends.size());
  store(nedges, graph.edges.size());
}

void mpi_graph_get(MPI_Comm comm, int maxindex, int maxedges, int* index, int* edges) {
  const comm::Topology& graph = checked_graph(comm);
  store_array(index, maxindex, graph.edge_ends, "the index");
  store_array(edges, maxedges, graph.edges, "the edges");
}

void mpi_graph_neighbors_count(MPI_Comm comm, int rank, int* nneighbors) {
  const comm::Topology& graph = checked_graph(comm);
  store(nneighbors, construct::graph_neighbours(graph, checked_node(comm, rank)).size());
}

void mpi_graph_neighbors(MPI_Comm comm, int rank, int maxneighbors, int* neighbors) {
  const comm::Topology& graph = checked_graph(comm);
  store_array(neighbors, maxneighbors, construct::graph_neighbours(graph, checked_node(comm, rank)), "the neighbours");
}

void mpi_dist_graph_create_adjacent(MPI_Comm comm_old, int indegree, const int* sources, const int* sourceweights,
                                    int outdegree, const int* destinations, const int* destweights, MPI_Info info,
                                    int /*reorder*/, MPI_Comm* comm_dist_graph) {
  comm::Communicator& parent = checked_intra(comm_old);
  checked_hints(info);
  std::vector<construct::Edge> incoming;
  std::vector<construct::Edge> outgoing;
  for (const int rank : checked_array(sources, indegree, "the sources")) incoming.push_back({rank, parent.rank()});
  for (const int rank : checked_array(destinations, outdegree, "the destinations")) {
    outgoing.push_back({parent.rank(), rank});
  }
  add_weights(incoming, sourceweights);
  add_weights(outgoing, destweights);
  const bool weighted = sourceweights != MPI_UNWEIGHTED || destweights != MPI_UNWEIGHTED;
  give_communicator(comm_dist_graph,
                    [&] { return construct::create_distributed_graph(parent, incoming, outgoing, weighted); });
}

void mpi_dist_graph_create(MPI_Comm comm_old, int n, const int* sources, const int* degrees, const int* destinations,
                           const int* weights, MPI_Info info, int /*reorder*/, MPI_Comm* comm_dist_graph) {
  comm::Communicator& parent = checked_intra(comm_old);
  checked_hints(info);
  checked_array(degrees, n, "the degrees");
  std::vector<construct::Edge> edges;
  for (const int source : checked_array(sources, n, "the sources")) {
    for (const int destination : checked_array(destinations, *degrees, "the destinations")) {
      edges.push_back({source, destination});
    }
    destinations += *degrees++;
  }
  add_weights(edges, weights);
  give_communicator(comm_dist_graph,
                    [&] { return construct::create_distributed_graph(parent, edges, weights != MPI_UNWEIGHTED); });
}

void mpi_dist_graph_neighbors_count(MPI_Comm comm, int* indegree, int* outdegree, int* weighted) {
  const comm::Topology& graph = checked_distributed_graph(comm);
  store(indegree, graph.sources.size());
  store(outdegree, graph.destinations.size());
  store(weighted, graph.weighted);
}

void mpi_dist_graph_neighbors(MPI_Comm comm, int maxindegree, int* sources, int* sourceweights, int maxoutdegree,
                              int* destinations, int* destweights) {
  const comm::Topology& graph = checked_distributed_graph(comm);
  store_array(sources, maxindegree, graph.sources, "the sources");
  store_array(destinations, maxoutdegree, graph.destinations, "the destinations");
  store_weights(sourceweights, maxindegree, graph, graph.source_weights);
  store_weights(destweights, maxoutdegree, graph, graph.destination_weights);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/topologies.inc"

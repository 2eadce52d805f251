#include "libmpi/fortran/arguments.hpp"

#include <cstdio>
#include <cstdlib>

extern "C" [[gnu::visibility("default")]] void mpi_conversion_fn_null_();
extern "C" [[gnu::visibility("default")]] void mpi_conversion_fn_null_c_();

namespace mpid::fortran {
namespace {

[[gnu::constructor]] void publish_ignored_statuses() {
  MPI_F_STATUS_IGNORE = sentinels.status_ignore;
  MPI_F_STATUSES_IGNORE = sentinels.statuses_ignore;
  MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(f08_sentinels.status_ignore);
  MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(f08_sentinels.statuses_ignore);
}

}  // namespace

void* allocate(std::size_t count, std::size_t item_bytes) {
  void* memory = reallocarray(nullptr, count, item_bytes);
  if (memory == nullptr) {
    std::fprintf(stderr, "mpid: no memory to convert %zu Fortran arguments\n", count);
    PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
  }
  return memory;
}

int* edge_weights(int* weights) {
  const void* original = original_of(weights);
  if (is_sentinel(original, &Sentinels::unweighted)) return MPI_UNWEIGHTED;
  return is_sentinel(original, &Sentinels::weights_empty) ? MPI_WEIGHTS_EMPTY : weights;
}

int* error_codes(int* codes) {
  return is_sentinel(original_of(codes), &Sentinels::errcodes_ignore) ? MPI_ERRCODES_IGNORE : codes;
}

MPIX_Procedure* procedure_of(MPIX_Procedure* subroutine) {
  return subroutine == mpi_conversion_fn_null_ || subroutine == mpi_conversion_fn_null_c_ ? nullptr : subroutine;
}

void* unwanted_address(void* /*argument*/) {
  static void* address = nullptr;  // written under the library's lock, and never read
  return static_cast<void*>(&address);
}

NeighborCounts neighbor_counts(MPI_Fint handle) {
  const MPI_Comm comm = Comm::to_c(handle);
  NeighborCounts counts;
  int topology = MPI_UNDEFINED;
  int unused = 0;
  PMPI_Topo_test(comm, &topology);
  if (topology == MPI_DIST_GRAPH) {
    PMPI_Dist_graph_neighbors_count(comm, &counts.sources, &counts.destinations, &unused);
    return counts;
  }
  if (topology == MPI_CART) {
    PMPI_Cartdim_get(comm, &counts.sources);
    counts.sources *= 2;
  } else if (topology == MPI_GRAPH) {
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Graph_neighbors_count(comm, rank, &counts.sources);
  }
  counts.destinations = counts.sources;
  return counts;
}

int peer_count(MPI_Fint handle, const void* buffer) {
  const MPI_Comm comm = Comm::to_c(handle);
  int is_inter = 0;
  int count = 0;
  if (is_sentinel(original_of(buffer), &Sentinels::in_place) || PMPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS)
    return 0;
  (is_inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &count);
  return count;
}

int at_root(int count, int root, MPI_Fint comm) {
  int rank = 0;
  return PMPI_Comm_rank(Comm::to_c(comm), &rank) == MPI_SUCCESS && rank == root ? std::max(count, 0) : 0;
}

}  // namespace mpid::fortran

#include "libmpi/coll/tags.hpp"

#include <iterator>

namespace mpid::coll {
namespace {

// By Collective.
constexpr char names[][24] = {"barrier",
                              "bcast",
                              "gather",
                              "gatherv",
                              "scatter",
                              "scatterv",
                              "allgather",
                              "allgatherv",
                              "alltoall",
                              "alltoallv",
                              "alltoallw",
                              "reduce",
                              "allreduce",
                              "reduce_scatter",
                              "reduce_scatter_block",
                              "scan",
                              "exscan",
                              "neighbor_allgather",
                              "neighbor_allgatherv",
                              "neighbor_alltoall",
                              "neighbor_alltoallv",
                              "neighbor_alltoallw"};
static_assert(std::size(names) == static_cast<std::size_t>(Collective::internal_barrier));
static_assert(static_cast<int>(Collective::internal_allreduce) < 1 << CollectiveTag::collective_bits);

}  // namespace

std::string CollectiveTag::function() const {
  const std::size_t collective = tag % (1 << collective_bits);
  if (collective >= std::size(names)) return {};
  std::string name = form() == Form::nonblocking ? "i" : "";
  name += names[collective];
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return "MPI_" + name + (form() == Form::persistent ? "_init" : "");
}

}  // namespace mpid::coll

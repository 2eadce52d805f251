#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/communicators.hpp"

namespace mpid::bindings {
namespace {

std::vector<int> checked_ranges(const comm::Group& group, int n, int (*ranges)[3]) {
  std::vector<comm::RankRange> list;
  for (const auto& range : checked_array(ranges, n, "the ranges")) list.push_back({range[0], range[1], range[2]});
  return comm::ranks_in(group, list);
}

void mpi_group_size(MPI_Group group, int* size) { store(size, checked<comm::Group>(group).size()); }

void mpi_group_rank(MPI_Group group, int* rank) { store(rank, abi_group_rank(checked<comm::Group>(group).rank())); }

void mpi_group_translate_ranks(MPI_Group group1, int n, const int* ranks1, MPI_Group group2, int* ranks2) {
  const auto& from = checked<comm::Group>(group1);
  const auto& to = checked<comm::Group>(group2);
  const std::span<const int> ranks = checked_array(ranks1, n, "the ranks");
  std::ranges::transform(ranks, checked_array(ranks2, n, "the translated ranks").begin(), [&](int rank) {
    return rank == MPI_PROC_NULL ? rank : abi_group_rank(to.rank_of(from.process(checked_member(from, rank, "rank"))));
  });
}

void mpi_group_compare(MPI_Group group1, MPI_Group group2, int* result) {
  store(result, abi_comparison(comm::compare(checked<comm::Group>(group1), checked<comm::Group>(group2))));
}

void mpi_group_union(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  give_group(comm::group_union(checked<comm::Group>(group1), checked<comm::Group>(group2)), newgroup);
}

void mpi_group_intersection(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  give_group(comm::group_intersection(checked<comm::Group>(group1), checked<comm::Group>(group2)), newgroup);
}

void mpi_group_difference(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  give_group(comm::group_difference(checked<comm::Group>(group1), checked<comm::Group>(group2)), newgroup);
}

void mpi_group_incl(MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) {
  give_group(comm::group_including(checked<comm::Group>(group), checked_array(ranks, n, "the ranks")), newgroup);
}

void mpi_group_excl(MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) {
  give_group(comm::group_excluding(checked<comm::Group>(group), checked_array(ranks, n, "the ranks")), newgroup);
}

void mpi_group_range_incl(MPI_Group group, int n, int (*ranges)[3], MPI_Group* newgroup) {
  const auto& whole = checked<comm::Group>(group);
  give_group(comm::group_including(whole, checked_ranges(whole, n, ranges)), newgroup);
}

void mpi_group_range_excl(MPI_Group group, int n, int (*ranges)[3], MPI_Group* newgroup) {
  const auto& whole = checked<comm::Group>(group);
  give_group(comm::group_excluding(whole, checked_ranges(whole, n, ranges)), newgroup);
}

void mpi_group_free(MPI_Group* group) { free_handle(checked<comm::Group>(required(group, "the group")), group); }

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/groups.inc"

// MPI's collectives, on intra- and inter-communicators. Each chooses its algorithm by bytes and by the placement.
//
// The arguments have been checked. Those that MPI ignores at this rank are not read. For MPI_IN_PLACE the caller passes
// the buffer that holds the data.
#pragma once

#include <span>

#include "libmpi/coll/blocks.hpp"
#include "libmpi/coll/schedule.hpp"

namespace mpid::coll {

void plan_barrier(Schedule& schedule);
void plan_broadcast(Schedule& schedule, const Buffer& data, int root);

void plan_gather(Schedule& schedule, const Buffer& mine, const Blocks& all, int root);
void plan_gatherv(Schedule& schedule, const Buffer& mine, const Blocks& all, int root);
void plan_scatter(Schedule& schedule, const Buffer& mine, const Blocks& all, int root);
void plan_scatterv(Schedule& schedule, const Buffer& mine, const Blocks& all, int root);
void plan_allgather(Schedule& schedule, const Buffer& mine, const Blocks& all);

void plan_alltoall(Schedule& schedule, const Blocks& out, const Blocks& in);
void plan_alltoall_in_place(Schedule& schedule, const Blocks& blocks);
void plan_neighbor_alltoall(Schedule& schedule, const Blocks& out, const Blocks& in);

// `count` items of the type of the schedule's reduction. The two addresses may be the same.
struct Items {
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  Count count = 0;
};

void plan_reduce(Schedule& schedule, const Items& items, int root);
void plan_allreduce(Schedule& schedule, const Items& items);
// Rank r gets the items from starts[r] up to starts[r + 1].
void plan_reduce_scatter(Schedule& schedule, const Items& items, std::span<const Count> starts);
void plan_scan(Schedule& schedule, const Items& items);
void plan_exclusive_scan(Schedule& schedule, const Items& items);

}  // namespace mpid::coll

#pragma once

#include "mpictl/slurm/allocation.hpp"
#include "mpictl/submit/request.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/config/configuration.hpp"

namespace mpid {

// Places the job in the allocation that this process runs in. Its lead is our child and has no ranks; srun starts a
// member on each node that has.
Result<protocol::JobResult> run_under_slurm(JobRequest request);

// Every node is taken to have the given shape. Tasks are claimed through `claims`, if that is open.
Result<Layout> lay_out_in(const Allocation& allocation, protocol::Submit placement, const Configuration& configuration,
                          const Shape& shape, const Fd& claims = {});

}  // namespace mpid

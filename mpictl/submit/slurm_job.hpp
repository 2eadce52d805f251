#pragma once

#include "mpictl/submit/request.hpp"

namespace mpid {

// Places the job in the allocation that this process runs in. Its lead is our child and has no ranks; srun starts a
// member on each node that has.
Result<protocol::JobResult> run_under_slurm(JobRequest request);

}  // namespace mpid

#pragma once

#include "mpictl/submit/job_words.hpp"

namespace mpid {

// Inside a job of Slurm or PBS, names its nodes as the hosts. Elsewhere it changes nothing.
Result<void> use_allocation(JobWords& job);

}  // namespace mpid

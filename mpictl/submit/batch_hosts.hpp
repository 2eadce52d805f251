#pragma once

#include "mpictl/submit/job_words.hpp"

namespace mpid {

// Inside a job of PBS, LSF or Grid Engine, gives a job that names no hosts those of the allocation.
Result<void> use_batch_hosts(JobWords& job);

}  // namespace mpid

#pragma once

#include "mpictl/submit/job_words.hpp"

namespace mpid {

// Runs the job, through mpid if there is one, and returns the exit status.
Result<int> run_job(JobWords words);

}  // namespace mpid

#pragma once

#include "mpictl/submit/request.hpp"

namespace mpid {

// Both run the job, through mpid if there is one, and return the exit status.
Result<int> run_job(const JobWords& words);
Result<int> run_request(const JobWords& words, JobRequest request);  // that was made of them

}  // namespace mpid

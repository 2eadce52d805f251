// From the host flags of each program to the sections of a job.
#pragma once

#include "mpictl/mpiexec/policies.hpp"
#include "mpictl/submit/request.hpp"

namespace mpid {

// The request has its programs, and the policy's placement.
Result<void> add_sections(const Translation& translation, const Policy& policy, JobRequest& request);

}  // namespace mpid

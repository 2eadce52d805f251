// Jobs whose lead is our own child.
#pragma once

#include "mpictl/submit/request.hpp"
#include "mpid/base/fd.hpp"

namespace mpid {

// Places the job on this machine, as mpid would.
Result<protocol::JobResult> run_without_daemon(const JobRequest& request);

// For a job that mpid has accepted with `caller_starts_lead`.
Result<protocol::JobResult> run_as_assigned(Fd daemon, const JobRequest& request);

}  // namespace mpid

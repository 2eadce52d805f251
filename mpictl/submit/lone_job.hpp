#pragma once

#include "mpictl/submit/request.hpp"

namespace mpid {

// Does for one job on this machine what mpid would: places it, starts its supervisor, and sweeps up afterwards.
Result<protocol::JobResult> run_without_daemon(const JobRequest& request);

}  // namespace mpid

// Starts a job's lead as a child of this process, talks to it, and sweeps up after it.
#pragma once

#include <vector>

#include "mpictl/submit/request.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

struct LeadOrders {
  protocol::Assignment assignment;  // without its session directory and cgroup
  std::vector<Fd> descriptors;      // that go with it, after the client's socket
  std::uint32_t max_tasks = 0;
};

Result<protocol::JobResult> run_own_lead(const JobRequest& request, LeadOrders orders);

}  // namespace mpid

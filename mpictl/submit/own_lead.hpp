// Starts a job's lead as a child of this process, and talks to it.
#pragma once

#include <functional>

#include "mpictl/slurm/step.hpp"
#include "mpictl/submit/own_supervisor.hpp"
#include "mpictl/submit/request.hpp"

namespace mpid {

struct LeadOrders {
  OwnSupervisor::Orders supervisor;                                    // its descriptors follow the client's socket
  bool is_daemons = false;                                             // mpid has taken the job, and answers for it
  std::function<Step::Plan(const protocol::Tree& members)> plan_step;  // under Slurm
};

Result<protocol::JobResult> run_own_lead(const JobRequest& request, LeadOrders orders);

}  // namespace mpid

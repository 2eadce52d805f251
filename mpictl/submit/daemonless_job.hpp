// Jobs whose lead is our own child.
#pragma once

#include "mpictl/submit/request.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/config/configuration.hpp"
#include "mpid/placement/cores.hpp"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

// Places the job on this machine, as mpid would.
Result<protocol::JobResult> run_without_daemon(const JobRequest& request);

// The parts of that, for a caller that places the job itself.
struct GpuChoice {
  std::uint32_t per_rank = 0;
  std::vector<Gpu> among;  // those that this process may use; none for a job that asks for none
};
Result<GpuChoice> find_own_gpus(std::uint32_t per_rank);
Result<Layout> lay_out_on_this_machine(protocol::Submit placement, const Configuration& configuration,
                                       const GpuChoice& gpus);
protocol::Assignment daemonless_assignment(const Configuration& configuration, std::string job);
// Chooses the CPUs and GPUs of this node's ranks. Other launchers keep off them while the descriptor is open.
Result<Fd> bind_ranks(const CoreRequest& request, const GpuChoice& gpus, protocol::Assignment& assignment);
// The layout has one node.
Result<protocol::JobResult> run_on_this_machine(const JobRequest& request, const Configuration& configuration,
                                                protocol::Assignment assignment, const Layout& layout,
                                                const GpuChoice& gpus);

// For a job that mpid has accepted with `caller_starts_lead`.
Result<protocol::JobResult> run_as_assigned(Fd daemon, const JobRequest& request);

}  // namespace mpid

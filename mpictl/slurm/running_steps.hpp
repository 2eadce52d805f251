// The user's jobs that run under Slurm, seen from any of its nodes. The name of a job's step says what it is.
#pragma once

#include <string>

#include "mpictl/command.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

// As in "lmp (64 ranks, s4711-x3k9-1k7f9x2ab)".
std::string step_name(const std::string& program, std::uint32_t ranks, const std::string& job);

// It asks squeue, unless this machine knows no Slurm.
protocol::JobList list_slurm_steps();

// If one of a command's words is the id of such a job, and its mpictl runs on another machine, this process becomes an
// srun of the same command on the first node of that allocation.
Result<void> move_to_slurm_job(Arguments words);

}  // namespace mpid

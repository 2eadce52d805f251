// How mpictl runs Slurm's commands.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/launch/exec_list.hpp"

namespace mpid {

inline constexpr const char* member_command = "slurm-member";

bool has_srun();

// Runs mpictl in a step that shares the job's CPUs and memory with its other steps, and so never waits for them.
ExecList srun_of_mpictl(std::vector<std::string> options, std::span<const std::string> arguments);

// The output of a shell command, which must hold no text of the user's. Slurm's own timeouts end the wait.
Result<std::string> ask_slurm(const std::string& command);

}  // namespace mpid

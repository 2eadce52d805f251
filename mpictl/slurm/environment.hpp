// srun takes its options from Slurm's variables, and sets many of them anew to describe its step. Ours has one task on
// each node, with all of the job's CPUs and GPUs there. So the variables about tasks are withheld from srun, and given
// back on the nodes. The ranks then see their job's tasks, and their own node.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace mpid {

struct SplitEnvironment {
  std::vector<std::string> for_srun;
  std::vector<std::string> withheld;
};
SplitEnvironment split_own_environment();

// In a task of the step: replaces what srun has set of those variables.
void restore_environment(std::span<const std::string> withheld);

}  // namespace mpid

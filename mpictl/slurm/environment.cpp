#include "mpictl/slurm/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

namespace mpid {
namespace {

constexpr std::array withheld_prefixes{
    // How many tasks there are, and what each gets.
    "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NNODES", "SLURM_JOB_NUM_NODES", "SLURM_TASKS_PER_NODE", "SLURM_GTIDS",
    "SLURM_STEP_NODELIST", "SLURM_STEP_NUM_", "SLURM_STEP_TASKS_PER_NODE", "SLURM_CPUS_PER_", "SLURM_TRES_PER_TASK",
    "SLURM_GPUS=", "SLURM_GPUS_PER_", "SLURM_EXACT", "SLURM_EXCLUSIVE", "SLURM_OVERCOMMIT", "SRUN_",
    // Where they go.
    "SLURM_DISTRIBUTION", "SLURM_DIST_PLANESIZE", "SLURM_HOSTFILE", "SLURM_ARBITRARY_NODELIST", "SLURM_HINT",
    "SLURM_CPU_BIND", "SLURM_MEM_BIND", "SLURM_GPU_BIND", "SLURM_TRES_BIND",
    // What srun does with their streams and their ends.
    "SLURM_LABELIO", "SLURM_UNBUFFEREDIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE", "SLURM_WAIT",
    "SLURM_KILL_BAD_EXIT", "SLURM_EXPORT_ENV", "SLURM_BCAST", "SLURM_JOB_NAME"};

bool is_withheld(std::string_view entry) {
  return std::ranges::any_of(withheld_prefixes, [&](const char* prefix) { return entry.starts_with(prefix); });
}

std::string name_of(const std::string& entry) { return entry.substr(0, entry.find('=')); }

}  // namespace

SplitEnvironment split_own_environment() {
  SplitEnvironment parts;
  for (char** entry = environ; *entry != nullptr; ++entry)
    (is_withheld(*entry) ? parts.withheld : parts.for_srun).emplace_back(*entry);
  return parts;
}

void restore_environment(std::span<const std::string> withheld) {
  for (const std::string& entry : split_own_environment().withheld) ::unsetenv(name_of(entry).c_str());
  for (const std::string& entry : withheld)
    ::setenv(name_of(entry).c_str(), entry.substr(entry.find('=') + 1).c_str(), 1);
}

}  // namespace mpid

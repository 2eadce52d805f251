// What Slurm's variables and settings say of the job that this process runs in.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

struct Allocation {
  struct Node {
    std::string name;  // as Slurm spells it
    std::uint32_t tasks = 0;
    std::string resources;   // as in "gpu:2"; empty unless find_resources() has found some
    std::uint32_t gpus = 0;  // 0 unless count_gpus() has found some
  };

  std::string node_list;  // as in "n[1-4]"
  std::vector<Node> nodes;
  bool has_stated_tasks = false;    // or else Slurm has counted one for each CPU
  std::uint32_t cpus_per_task = 0;  // 0 if it was not stated
};

std::optional<std::uint32_t> own_slurm_job();

// Inside a step it has only that step's nodes. It has no nodes in a login that pam_slurm_adopt has moved into a job.
Result<Allocation> read_allocation();

// A step with one task a node gets too few GPUs if the job has counted them by task or in all. Then it must ask for
// each node's own number, which only the controller knows.
Result<void> find_resources(Allocation& allocation);

// Asks the controller. A container mostly cannot, and then knows only the GPUs of its own node.
Result<void> count_gpus(Allocation& allocation);

// How many cores a rank gets, if it states so many (or 0) and its node has so many for each.
std::uint32_t cores_of_task(std::uint32_t cpus_per_task, std::uint32_t stated, std::uint32_t available);

// Empty if this machine has no slurm.conf.
std::string slurm_settings_path();
protocol::UnderSlurm describe_slurm();

}  // namespace mpid

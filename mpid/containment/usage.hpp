#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace mpid {

// What a job's ranks, and all that they started, have used on one node.
struct Usage {
  std::chrono::microseconds cpu_time{};
  std::uint64_t peak_memory_bytes = 0;    // without a memory controller: of the largest process that has ended
  std::uint64_t memory_limit_bytes = 0;   // 0: none
  std::uint64_t memory_limit_hits = 0;    // that could not be met by reclaiming
  std::uint64_t out_of_memory_kills = 0;  // also for want of the node's memory, or that of all jobs
  std::uint64_t refused_forks = 0;        // by the task limit
};

// Reads the counters of a running job from Enclosure::cgroup. Those that the kernel does not keep are 0.
Usage read_usage(const std::string& job_cgroup);

}  // namespace mpid

// The cores of this machine that this process may use.
#pragma once

#include <cstdint>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

using CpuList = std::vector<std::uint32_t>;  // hardware threads, by the kernel's numbers

struct Core {
  CpuList cpus;               // those of its threads that we are allowed; never empty
  std::uint32_t numa_node{};  // equal for cores that share their nearest memory
};

// In hwloc's order, so neighbours share the most. It loads hwloc, which takes some milliseconds.
Result<std::vector<Core>> discover_cores();

// The threads that this process may run on. It costs one system call.
CpuList allowed_cpus();

}  // namespace mpid

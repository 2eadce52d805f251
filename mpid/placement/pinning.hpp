// How a node's ranks are mapped to its hardware, numbered and bound.
#pragma once

#include <cstdint>
#include <vector>

#include "mpid/placement/topology.hpp"

namespace mpid {

// The CPUs of each rank, in the order of their numbers. Some core must have a CPU.
std::vector<CpuList> pin_ranks(const std::vector<Core>& cores, const protocol::Pinning& pinning, std::uint32_t ranks);

// The CPUs that a user means, sorted. It is an error if the machine lacks one.
Result<CpuList> find_cpus(const std::vector<Core>& cores, const protocol::NamedCpus& named, bool threads_are_cpus);

}  // namespace mpid

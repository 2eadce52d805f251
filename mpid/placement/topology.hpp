// The cores of a machine, hwloc's levels above them, and its GPUs.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/protocol/placement.pb.h"

namespace mpid {

using CpuList = std::vector<std::uint32_t>;  // hardware threads, by the kernel's numbers

using Level = protocol::Domain::Level;

struct Core {
  CpuList cpus;  // those of its threads that we are allowed
  // For each level above it, a number that is equal for cores of the same object. A machine without L3 has its package
  // in that place, and one without L2 or L1 the core itself.
  std::array<std::uint32_t, protocol::Domain::CORE> within{};
};

using Shape = std::array<std::uint32_t, protocol::Domain::Level_ARRAYSIZE>;  // the objects at each level
Shape shape_of(const std::vector<Core>& cores);

enum class Caches : std::uint8_t { found, skipped };  // they take most of the time

// Those that this process may use, in hwloc's order, so neighbours share the most. It takes some milliseconds.
Result<std::vector<Core>> discover_cores(Caches caches = Caches::found);

// Those of an XML file of hwloc's, or of a synthetic description such as "pack:2 numa:4 core:16 pu:2".
Result<std::vector<Core>> read_cores(const std::string& description);

inline constexpr std::uint32_t max_node_gpus = 256;

struct Gpu {
  std::string name;                    // in CUDA_VISIBLE_DEVICES
  bool is_named_in_bus_order = false;  // by a number, which needs CUDA_DEVICE_ORDER=PCI_BUS_ID
  std::string address;                 // on the PCI bus. This and the rest are empty where they are not known
  CpuList cpus;                        // of the part of the machine that it hangs from; sorted
  CpuList package_cpus;
};

// NVIDIA's, in the order of the bus: those that this process may use, or those of a description. hwloc reads every
// device for it, which is slow.
Result<std::vector<Gpu>> discover_gpus();
Result<std::vector<Gpu>> read_gpus(const std::string& description);

// The threads that this process may run on. It costs one system call.
CpuList allowed_cpus();

}  // namespace mpid

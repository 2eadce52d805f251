// Which GPUs CUDA would see in a process like this one, and by which names. Neither CUDA nor NVML is asked.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/placement/topology.hpp"

namespace mpid {

// Names GPUs, which are in the order of the bus, by their places in it.
std::vector<Gpu> numbered(std::vector<Gpu> gpus);

// Those that NVIDIA's driver serves and that this process may open, as a container or a cgroup decides. They are named
// by their UUIDs if the driver tells all of those. /proc, /dev and /usr are looked for under `root`.
std::vector<Gpu> usable_gpus(std::span<const Gpu> on_bus, const std::string& root = "");

enum class ListAuthor : std::uint8_t { user, slurm };

// The GPUs that a value of CUDA_VISIBLE_DEVICES leaves, with the names that it gives them. So a part of it never means
// a device that the whole does not, in whatever order CUDA counts.
Result<std::vector<Gpu>> gpus_in_list(std::span<const Gpu> usable, std::string_view list, ListAuthor author);

// Those of this process. Under Slurm there are none without that variable. It is an error if one rank needs more.
Result<std::vector<Gpu>> own_gpus(std::uint32_t per_rank, ListAuthor author);

}  // namespace mpid

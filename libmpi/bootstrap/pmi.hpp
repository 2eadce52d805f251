#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "libmpi/bootstrap/launcher.hpp"

namespace mpid::bootstrap {

// Joins the world of a launcher that speaks PMI-1, such as Hydra, Slurm and Flux.
Result<std::unique_ptr<Launcher>> join_pmi_launcher();

// Whether PMI_FD names a socket that is not our own supervisor's.
bool has_foreign_pmi_socket();

// The node of each rank, from PMI_process_mapping: "(vector,(FIRST_NODE,NODES,RANKS_EACH),...)", repeated as often as
// it takes. If it says nothing that we understand, each rank counts as a node, which is slow but right.
std::vector<std::uint32_t> nodes_in_mapping(std::string_view mapping, std::uint32_t ranks);

}  // namespace mpid::bootstrap

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "libmpi/bootstrap/launcher.hpp"

namespace mpid::bootstrap {

// Joins the world of a launcher that speaks PMI-1, such as Hydra, Slurm and Flux. The settings are those of MPID_SET_*.
Result<std::unique_ptr<Launcher>> join_pmi_launcher();

// Whether another launcher runs between our supervisor and this process, as when a job script calls Hydra. The
// supervisor's variables are then inherited, and do not describe this process.
bool is_under_inner_launcher();

// The node of each rank, from PMI_process_mapping: "(vector,(FIRST_NODE,NODES,RANKS_EACH),...)", repeated as often as
// it takes. If it says nothing that we understand, each rank counts as a node, which is slow but right.
std::vector<std::uint32_t> nodes_in_mapping(std::string_view mapping, std::uint32_t ranks);

}  // namespace mpid::bootstrap

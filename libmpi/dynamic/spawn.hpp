// Starting a new world, at the root of a spawn.
#pragma once

#include <string>
#include <vector>

#include "libmpi/dynamic/leader_link.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid::dynamic {

// Applies the hints `wdir`, `path`, `host`, `hostfile` and `soft`.
wire::SpawnProgram plan_program(std::vector<std::string> command, int ranks, const attached::Info& hints);

// Returns once the new world's first rank has called MPI_Init. Each program then has the number of ranks that it got.
LeaderLink start_world(std::vector<wire::SpawnProgram>& programs);

}  // namespace mpid::dynamic

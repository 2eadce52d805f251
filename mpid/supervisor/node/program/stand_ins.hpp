// The variables that make a program which was built for another MPI load our libraries in its place.
#pragma once

#include <cstdint>
#include <string>

#include "mpid/base/settings.hpp"
#include "mpid/supervisor/node/program/environment.hpp"
#include "mpid/supervisor/node/program/inspection.hpp"

namespace mpid {

// The folder in which our libraries have other MPIs' file names. Empty if this program is not in an installed tree.
const std::string& stand_in_folder();

void offer_stand_ins(const Inspection& program, MpiChoice setting, std::uint32_t world_size, Environment& environment);

// Without a PMIx server, Open MPI silently makes each rank a world of one. This sets tripwires, so that it fails
// instead.
void trip_open_mpi(Environment& environment);

// Undoes the two above, for a job that is started from within another.
void withdraw_stand_ins(Environment& environment);

}  // namespace mpid

// The variables that bring a program which was built for another MPI to our libraries.
#pragma once

#include <cstdint>
#include <string_view>

#include "mpid/base/settings.hpp"
#include "mpid/supervisor/choice/inspection.hpp"
#include "mpid/supervisor/node/environment.hpp"

namespace mpid {

// The value of a tripwire. The library that stumbles over it prints it.
inline constexpr std::string_view tripwire_text = "(mpid does not serve this MPI library in this job)";

void offer_stand_ins(const Inspection& program, MpiChoice setting, std::uint32_t world_size, Environment& environment);

// Open MPI without a PMIx server makes each rank a world of one, in silence. With this it fails instead.
void trip_open_mpi(Environment& environment);

// Undoes the two above, for a job that is started from within another.
void withdraw_stand_ins(Environment& environment);

}  // namespace mpid

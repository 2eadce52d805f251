// What a program needs of an MPI. Each node finds it out, and the lead chooses the job's MPI by it.
#pragma once

#include <string>
#include <string_view>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"
#include "mpid/protocol/link.pb.h"

namespace mpid {

// The start of MpiNeeds::lacking for a program that uses a GPU. The evidence follows, in brackets.
inline constexpr std::string_view gpu_support = "GPU support";

// A tripwire is a variable with this invalid value. It makes another MPI's library fail, and print the value, instead
// of running each rank as a world of one.
inline constexpr std::string_view tripwire_text = "(mpid does not serve this MPI library in this job)";

bool names_an_mpi(const protocol::MpiNeeds& program);
bool needs_its_own(const protocol::MpiNeeds& program);    // our library cannot replace the one that it was linked with
std::string describe(const protocol::MpiNeeds& program);  // "'./a.out' was built for MPICH"

// Only our library can spawn. Fails for a spawned program that would not run on our library in this job.
Result<void> check_spawned(const protocol::MpiNeeds& program, MpiChoice setting, bool job_is_linked);

}  // namespace mpid

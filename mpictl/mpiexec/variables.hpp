// The variables of Hydra and Intel MPI that stand for flags. Those that -genv sets count too.
#pragma once

#include "mpictl/mpiexec/policies.hpp"

namespace mpid {

// Fills in what no flag has given.
void read_flag_variables(Translation& translation);

// I_MPI_PIN and its relatives, for a job that has no other policy. `threads` is OMP_NUM_THREADS, or 0.
Result<void> read_intel_pinning(const Translation& translation, std::uint32_t threads, protocol::Submit& placement);

}  // namespace mpid

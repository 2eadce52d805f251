#pragma once

#include "mpictl/command.hpp"

namespace mpid {

// mpictl under the names mpiexec and mpirun: submit, with the flags of Open MPI, Hydra and Intel MPI.
Result<int> run_mpiexec(Arguments arguments);

}  // namespace mpid

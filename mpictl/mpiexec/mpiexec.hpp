#pragma once

#include "mpictl/command.hpp"

namespace mpid {

// mpictl under the names mpiexec and mpirun: submit, with the flags of Open MPI and Hydra.
Result<int> run_mpiexec(Arguments arguments);

}  // namespace mpid

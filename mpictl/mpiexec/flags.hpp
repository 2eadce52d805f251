// Every flag of Open MPI's, Hydra's and Intel MPI's launchers. Each is honoured, has no meaning here, or is refused.
#pragma once

#include <string>

#include "mpictl/mpiexec/translation.hpp"

namespace mpid {

// Reads flags up to the first word that is none, and returns the words from there on.
Result<Arguments> read_flags(Arguments arguments, Translation& translation);

std::string describe_flags();  // for --help

}  // namespace mpid

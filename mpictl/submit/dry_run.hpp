#pragma once

#include "mpictl/submit/request.hpp"

namespace mpid {

// Prints the node and CPUs that each rank would get now.
Result<int> print_map(const JobWords& words, protocol::Submit placement);

}  // namespace mpid

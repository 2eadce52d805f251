// The loops of the predefined operations.
#pragma once

#include "libmpi/op/op.hpp"

namespace mpid {

// Null if the operation does not suit the type. MPI_REPLACE and MPI_NO_OP have no arithmetic, and are not found here.
Kernel find_kernel(OpId op, const Predefined& type);

}  // namespace mpid

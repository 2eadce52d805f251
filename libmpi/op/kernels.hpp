// The loops of the predefined operations.
#pragma once

#include "libmpi/op/op.hpp"

namespace mpid::op {

// Matters only for the pair types: they are packed in a stream, and padded like C structures in memory.
enum class Spacing : std::uint8_t { packed, padded };

// Null if the operation does not suit the type. MPI_REPLACE and MPI_NO_OP have no arithmetic, and are not found here.
Kernel find_kernel(OpId op, const datatype::Predefined& type, Spacing spacing);

}  // namespace mpid::op

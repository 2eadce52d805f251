#pragma once

#include "libmpi/check/pairs.hpp"

namespace mpid::check {

// Compares a collective with that of the rank before, and each of its blocks with the sender's. For a blocking one it
// returns only when all ranks have done so, which also shows whether the program relies on buffering.
void compare_collective(const watch::Call& call, Pairs& pairs, Labels& labels);

}  // namespace mpid::check

#pragma once

#include <vector>

#include "mpid/base/snapshot.hpp"

namespace mpid::tools {

// The innermost few call sites on this thread's stack that lie outside MPI's libraries.
std::vector<wire::CodeAddress> find_callers();

}  // namespace mpid::tools

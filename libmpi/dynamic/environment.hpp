// How this process was started, as MPI_INFO_ENV tells it.
#pragma once

#include <string>

#include "libmpi/attached/info.hpp"

namespace mpid {

// Before the engine has started, it leaves out what only the launcher knows.
void describe_environment(Info& info);

std::string working_directory();  // empty if it has been removed

}  // namespace mpid

// How this process was started, as MPI_INFO_ENV tells it.
#pragma once

#include <string>

#include "libmpi/attached/info.hpp"

namespace mpid::dynamic {

void describe_process(attached::Info& info);
void describe_job(attached::Info& info);  // needs the engine to have started

std::string working_directory();  // empty if it has been removed

}  // namespace mpid::dynamic

// How this process was started, as MPI_INFO_ENV tells it.
#pragma once

#include <string>

#include "libmpi/attached/info.hpp"

namespace mpid {

void describe_process(Info& info);
void describe_job(Info& info);  // needs the engine to have started

std::string working_directory();  // empty if it has been removed

}  // namespace mpid

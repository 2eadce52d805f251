// The facts of a job, as `jobs` and `show` word them.
#pragma once

#include <string>

#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

std::string state_name(protocol::JobInfo::State state);
Cell state_cell(const protocol::JobInfo& job);
std::string user_name(const protocol::JobInfo& job);
std::string node_ranges(const protocol::JobInfo& job);  // "n[1-4,7],login"
std::string run_time(const protocol::JobInfo& job);     // or how long it has waited, if it has not started
std::string reason_of(const protocol::JobInfo& job);    // why it ended, or what it waits for
std::string progress_of(const protocol::ArrayProgress& array);
std::string output_of(const protocol::JobInfo& job);  // its path, with the codes that differ by rank or task

Json job_json(const protocol::JobInfo& job);

}  // namespace mpid

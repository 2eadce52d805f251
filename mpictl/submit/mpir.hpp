// The MPIR process acquisition interface, by which debuggers such as DDT, TotalView and STAT find a job's ranks. They
// start or attach to this process, and read and write its variables.
#pragma once

#include "mpid/protocol/job.pb.h"

namespace mpid {

bool is_being_debugged();

// Returns once a debugger that has started this process lets it go on.
void show_ranks_to_debugger(const protocol::ProcessTable& processes, const protocol::Submission& submission);

}  // namespace mpid

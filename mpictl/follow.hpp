// Following a job to its end, for attach and wait.
#pragma once

#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

// Returns a socket to the job's lead, or to a relay, that speaks job.proto.
Result<Fd> reach_lead(const protocol::Attach& attach);

// Blocks until the job has ended, and meanwhile prints its output if asked to.
Result<protocol::JobResult> await_result(const std::string& job, bool with_output);

// The same for a job whose lead is gone. Its daemon may have gone with it, and gets some time to return.
Result<protocol::JobResult> await_record(const std::string& job);

// Prints the reason, if there is one, and returns the exit status.
int report_result(const protocol::JobResult& result);

// From now on an interrupt ends this process, and says that the job goes on.
void leave_jobs_on_interrupt();

}  // namespace mpid

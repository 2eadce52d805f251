#pragma once

#include "mpictl/submit/job_words.hpp"
#include "mpid/base/settings_table.hpp"
#include "mpid/placement/layout.hpp"
#include "mpid/protocol/daemon.pb.h"
#include "mpid/protocol/job.pb.h"

namespace mpid {

// A checked job, in the two parts that mpid and the lead get.
struct JobRequest {
  protocol::Submit placement;
  protocol::Submission submission;
};

Result<JobRequest> make_request(const JobWords& words);

Hosts compressed(const std::vector<HostEntry>& entries);  // with the same meaning for HostResolver::merged()

// Adds what a job would inherit from this process if no daemon stood between them.
void describe_caller(const JobWords& words, protocol::Submit& placement);

}  // namespace mpid

#pragma once

#include "mpictl/submit/job_words.hpp"
#include "mpid/base/settings_table.hpp"
#include "mpid/protocol/daemon.pb.h"
#include "mpid/protocol/job.pb.h"

namespace mpid {

// A checked job, in the two parts that mpid and the lead get.
struct JobRequest {
  protocol::Submit placement;
  protocol::Submission submission;
};

Result<JobRequest> make_request(const JobWords& words);

}  // namespace mpid

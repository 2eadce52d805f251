// All jobs that the caller can see, and those of them that a command line names.
#pragma once

#include <string>
#include <vector>

#include "mpictl/options.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

Result<protocol::JobList> list_jobs(bool also_ended);  // oldest first

// Ids, and the caller's own jobs of a name.
class JobChoice {
 public:
  explicit JobChoice(Options& options);

  // With `also_ended`, a name also stands for the jobs that ended while those of that name were under way: so a script
  // gets the failure of a job that was quick, and none from an earlier run.
  Result<std::vector<std::string>> ids(bool also_ended) const;

 private:
  std::vector<std::string> ids_;
  std::vector<std::string> names_;
};

}  // namespace mpid

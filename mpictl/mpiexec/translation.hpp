#pragma once

#include <string>
#include <vector>

#include "mpictl/submit/job_words.hpp"

namespace mpid {

// What the flags of mpiexec have said so far.
struct Translation {
  ProgramWords& program() { return job.programs.back(); }

  JobWords job;
  std::vector<std::string> hosts_of_program;
  std::vector<std::string> warnings;  // about what we cannot honour
  bool wants_help = false;
  bool wants_version = false;
};

}  // namespace mpid

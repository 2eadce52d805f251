#include "mpictl/command.hpp"
#include "mpictl/submit/job_words.hpp"
#include "mpictl/submit/run_job.hpp"

namespace mpid {
namespace {

Result<int> run(Arguments arguments) {
  const Result<JobWords> words = read_submit_arguments(arguments);
  if (!words) return words.error();
  return run_job(*words);
}

const Command submit{"submit", "Run a program as a job", run};

}  // namespace
}  // namespace mpid

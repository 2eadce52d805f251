#include "mpictl/command.hpp"
#include "mpictl/follow.hpp"
#include "mpictl/options.hpp"

namespace mpid {
namespace {

Result<int> run(Arguments arguments) {
  std::string job;
  Options options{
      "mpictl attach JOB", "Prints a job's recent and further output, and exits with its status.",
      "Ctrl-C leaves the job running.\n\nExample:\n  mpictl attach \"$(mpictl submit --detach -n 8 ./app)\""};
  options.positional("JOB", job, "Its id, as mpictl jobs shows it");
  if (const Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  leave_jobs_on_interrupt();
  const Result<protocol::JobResult> result = await_result(job, /*with_output=*/true);
  if (!result) return result.error();
  return report_result(*result);
}

const Command attach{"attach", "Show a job's output until it ends", run};

}  // namespace
}  // namespace mpid

#include "mpictl/follow.hpp"
#include "mpictl/job_list.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

Result<int> run(Arguments arguments) {
  Options options{"mpictl wait JOB... [--name TEXT]",
                  "Waits for jobs to end, and exits with the status of the first among them that has not succeeded.",
                  "Ctrl-C leaves them running.\n\nExample:\n  mpictl wait \"$(mpictl submit --detach -n 8 ./app)\""};
  JobChoice choice{options};
  if (const Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  const Result<std::vector<std::string>> jobs = choice.ids(/*also_ended=*/true);
  if (!jobs) return jobs.error();
  leave_jobs_on_interrupt();
  int status = 0;
  for (const std::string& job : *jobs) {
    Result<protocol::JobResult> result = await_result(job, /*with_output=*/false);
    if (!result) print_message(result.error().message());
    if (result && jobs->size() > 1 && !result->reason().empty()) result->set_reason(job + ": " + result->reason());
    const int own = result ? report_result(*result) : protocol::exit_status::refused;
    if (status == 0) status = own;
  }
  return status;
}

const Command wait_command{"wait", "Wait for jobs, and exit with their status", run};

}  // namespace
}  // namespace mpid

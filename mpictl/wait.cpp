#include "mpictl/command.hpp"
#include "mpictl/follow.hpp"
#include "mpictl/options.hpp"

namespace mpid {
namespace {

Result<int> run(Arguments arguments) {
  std::string job;
  Options options{"mpictl wait JOB", "Waits for a job to end, and exits with its status.",
                  "Ctrl-C leaves the job running.\n\nExample:\n  mpictl wait \"$(mpictl submit --detach -n 8 ./app)\""};
  options.positional("JOB", job, "Its id, as mpictl jobs shows it");
  if (const Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  return follow_job(job, /*with_output=*/false);
}

const Command wait_command{"wait", "Wait for a job, and exit with its status", run};

}  // namespace
}  // namespace mpid

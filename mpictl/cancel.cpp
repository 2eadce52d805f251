#include "mpictl/daemon_client.hpp"
#include "mpictl/options.hpp"

namespace mpid {
namespace {

Result<int> run(Arguments arguments) {
  protocol::Request request;
  Options options{"mpictl cancel JOB",
                  "Ends a job: its ranks get SIGTERM, and are killed after `grace`. For its owner or root.",
                  "It returns at once; 'mpictl wait JOB' returns when the job is gone."};
  options.positional("JOB", *request.mutable_cancel_job(), "the job's id");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  return order_daemon(request);
}

const Command cancel{"cancel", "End a job", run};

}  // namespace
}  // namespace mpid

#include <ranges>

#include "mpictl/daemon_client.hpp"
#include "mpictl/job_list.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

Result<int> run(Arguments arguments) {
  Options options{"mpictl cancel JOB... [--name TEXT]",
                  "Ends jobs: their ranks get SIGTERM, and are killed after `grace`. For their owner or root.",
                  "It returns at once; 'mpictl wait JOB' returns when the job is gone."};
  JobChoice choice{options};
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  const Result<std::vector<std::string>> jobs = choice.ids(/*also_ended=*/false);
  if (!jobs) return jobs.error();
  int status = 0;
  // The latest goes first, or it would start on the cores of an earlier one.
  for (const std::string& job : *jobs | std::views::reverse) {
    protocol::Request request;
    request.set_cancel_job(job);
    const Result<protocol::Reply> reply = ask_daemon(request);
    if (reply) continue;
    print_message(reply.error().message());
    status = protocol::exit_status::refused;
  }
  return status;
}

const Command cancel{"cancel", "End jobs", run};

}  // namespace
}  // namespace mpid

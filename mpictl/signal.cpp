#include "mpictl/daemon_client.hpp"
#include "mpictl/options.hpp"
#include "mpictl/signal_names.hpp"

namespace mpid {
namespace {

Result<int> run(Arguments arguments) {
  protocol::Request request;
  std::string signal;
  Options options{"mpictl signal JOB SIGNAL", "Sends a signal to every rank of a job. For its owner or root.",
                  "Example:\n  mpictl signal n1-1k7f9x2ab USR1"};
  options.positional("JOB", *request.mutable_signal_job()->mutable_job(), "the job's id");
  options.positional("SIGNAL", signal, "a name or a number");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  const Result<std::uint32_t> number = parse_signal(signal);
  if (!number) return number.error();
  request.mutable_signal_job()->set_signal(*number);
  return order_daemon(request);
}

const Command signal_command{"signal", "Send a signal to a job's ranks", run};

}  // namespace
}  // namespace mpid

#include "mpictl/daemon_client.hpp"
#include "mpictl/options.hpp"

namespace mpid {
namespace {

Result<int> run(Arguments arguments) {
  Options options{"mpictl reload",
                  "Has this node's mpid read its settings and keys again, and fails if it refuses them. For root.",
                  "'systemctl reload mpid' does the same."};
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  protocol::Request request;
  request.set_reload(true);
  return order_daemon(request);
}

const Command reload{"reload", "Put changed settings in force", run};

}  // namespace
}  // namespace mpid

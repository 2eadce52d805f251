// drain, and resume, which undoes it.
#include <functional>

#include "mpictl/daemon_client.hpp"
#include "mpictl/options.hpp"
#include "mpid/config/hosts.hpp"

namespace mpid {
namespace {

Result<int> send_order(Options& options, Arguments arguments, const std::function<void(protocol::Drain&)>& complete) {
  std::string list;
  options.positional("LIST", list, "nodes: n1,node[03-08],@group");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  const Result<std::vector<HostEntry>> hosts = parse_host_list(list);
  if (!hosts) return hosts.error();
  protocol::Request request;
  for (const HostEntry& host : *hosts) request.mutable_drain()->add_hosts()->set_name(host.name);
  complete(*request.mutable_drain());
  return order_daemon(request);
}

Result<int> run_drain(Arguments arguments) {
  std::optional<std::string> reason;
  bool wait = false;
  Options options{"mpictl drain LIST [--reason TEXT] [--wait]",
                  "Keeps new ranks off nodes until 'mpictl resume', also across restarts. Their jobs go on. For root.",
                  "Example:\n  mpictl drain 'node[03-04]' --reason 'new disks' --wait"};
  options.value("--reason", "TEXT", reason, "shown by 'mpictl nodes'");
  options.flag("--wait", wait, "return when no job is left on them");
  return send_order(options, arguments, [&](protocol::Drain& order) {
    order.set_reason(reason.value_or(""));
    order.set_wait(wait);
  });
}

Result<int> run_resume(Arguments arguments) {
  Options options{"mpictl resume LIST", "Lets drained nodes take ranks again. For root."};
  return send_order(options, arguments, [](protocol::Drain& order) { order.set_resume(true); });
}

const Command drain{"drain", "Keep new jobs off nodes", run_drain};
const Command resume{"resume", "Let drained nodes take jobs again", run_resume};

}  // namespace
}  // namespace mpid

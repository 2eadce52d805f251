#include "mpid/daemon/doctor/probe.hpp"

#include "mpid/daemon/doctor/self_checks.hpp"

namespace mpid {
namespace {

constexpr std::chrono::milliseconds longest_wait{3500};  // allows for two lost SYNs

}  // namespace

Result<OpenProbe> open_probe(const Node& node) {
  const NodeSettings& settings = node.settings();
  const Result<std::string> address = settings.data_network.empty() || node.cores.slots() == 0
                                          ? node.mesh.own_address()
                                          : address_in(settings.data_network);
  if (!address) return address.error().context("data_network");
  Result<Fd> socket = listen_tcp(address->empty() ? "127.0.0.1" : *address, settings.port_range);
  if (!socket) return socket.error();
  OpenProbe probe{std::move(*socket)};
  probe.port.set_address(*address);
  probe.port.set_port(local_endpoint(probe.socket.get()).port);
  return probe;
}

Work try_probe(const Node& node, const std::string& owner, const protocol::ProbePort& port,
               std::function<void(std::optional<protocol::Finding>)> done) {
  struct Attempt {
    Timer deadline;
    Fd socket;
    std::optional<Watch> watch;
  };
  const std::shared_ptr<Attempt> attempt{new Attempt{Timer{node.loop}}};
  const Endpoint endpoint{port.address(), static_cast<std::uint16_t>(port.port())};
  const auto finish = [&attempt = *attempt, from = node.settings().name, owner, endpoint,
                       done = std::move(done)](const Result<void>& outcome) {
    attempt.deadline.cancel();
    attempt.watch.reset();
    if (outcome) return done(std::nullopt);
    done(finding(owner, "ports",
                 fmt::format("{} cannot connect to {}: {}", from, endpoint.text(), outcome.error().message()),
                 "let TCP to port_range pass between the nodes, and check data_network"));
  };
  const bool is_needless = endpoint.port == 0 || endpoint.address.empty() || owner == node.settings().name;
  Result<Fd> socket = is_needless ? Fd{} : begin_connect(endpoint);
  if (!socket || !*socket) {
    attempt->deadline.start({}, [finish, outcome = socket ? Result<void>{} : socket.error()] { finish(outcome); });
    return attempt;
  }
  attempt->socket = std::move(*socket);
  attempt->watch.emplace(node.loop, attempt->socket.get());
  attempt->watch->when_writable([finish, descriptor = attempt->socket.get()] { finish(connect_outcome(descriptor)); });
  attempt->deadline.start(longest_wait, [finish] { finish(Error{"no answer"}); });
  return attempt;
}

}  // namespace mpid

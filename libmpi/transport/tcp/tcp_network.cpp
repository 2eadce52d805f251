#include "libmpi/transport/tcp/tcp_network.hpp"

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/support/random.hpp"
#include "libmpi/support/tuning.hpp"
#include "libmpi/transport/tcp/address.hpp"
#include "libmpi/transport/tcp/link.hpp"

namespace mpid::transport {

TcpNetwork::TcpNetwork(bootstrap::Launcher& launcher, Directory& directory, SocketSet& sockets, SinkOf sink_of)
    : launcher_(launcher), directory_(directory), sockets_(sockets), sink_of_(sink_of) {
  endpoint_.id = directory.id_of(launcher.welcome.rank);
  fill_randomly(endpoint_.secret);
}

TcpNetwork::~TcpNetwork() = default;

Result<void> TcpNetwork::listen() {
  Result<Fd> socket = listen_for_endpoint(launcher_.welcome.address, launcher_.welcome.ports, endpoint_);
  if (!socket) return socket.error();
  Listener::Handlers handlers{
      .on_greeted = [this](ProcessId from,
                           Fd greeted) { link(directory_.find_or_add(from)).adopt(std::move(greeted)); },
      .on_failure = [this](const Error& why) { fail(why); }};
  return listener_.emplace(std::move(*socket), endpoint_, sockets_, std::move(handlers)).start();
}

TcpNetwork::Link& TcpNetwork::link(ProcessIndex process) {
  std::unique_ptr<Link>& link = links_[process];
  if (!link) link = std::make_unique<Link>(*this, process);
  return *link;
}

Channel& TcpNetwork::connect(ProcessIndex process) { return link(process); }

void TcpNetwork::set_endpoint(ProcessIndex process, const EndpointAddress& endpoint) {
  link(process).endpoint = endpoint;
}

// The streams have been read by the poll of the socket set.
bool TcpNetwork::poll_all() {
  forget_closed();
  return false;
}

void TcpNetwork::forget_closed() {
  closed_.clear();
  if (listener_) listener_->forget_closed();
}

void TcpNetwork::forget_departed(FunctionRef<bool(ProcessIndex)> release) {
  forget_closed();
  std::erase_if(links_, [&](const auto& entry) {
    return entry.second->is_gone() && !directory_.is_held(entry.first) && release(entry.first);
  });
}

// A fabric, and a process of another world, learn of each other's end through the connection. So those stay.
void TcpNetwork::tick(std::int64_t now_ns) {
  std::size_t open = 0;
  for (auto& [process, link] : links_) {
    link->tick(now_ns);
    open += link->is_open() ? 1 : 0;
  }
  for (auto& [process, link] : links_) {
    if (open <= tuning.tcp.kept_connections || on_handshake || world_may_leave_) break;
    if (!directory_.is_foreign(process) && link->close_if_idle(now_ns)) --open;
  }
}

bool TcpNetwork::has_our_address(ProcessIndex process) {
  const std::optional<EndpointAddress>& theirs = link(process).endpoint;
  return theirs ? theirs->address == endpoint_.address : link(process).has_called_from_here;
}

bool TcpNetwork::has_left(ProcessIndex process) { return link(process).has_left(); }

bool TcpNetwork::is_lost(ProcessIndex process) { return link(process).is_lost(); }

void TcpNetwork::lose(ProcessIndex process) { link(process).close_for_good(); }

bool TcpNetwork::say_goodbye(bool to_own_world_too) {
  bool said = true;
  for (auto& [process, link] : links_) {
    if (to_own_world_too || directory_.is_foreign(process)) said &= link->say_goodbye();
  }
  return said;
}

void TcpNetwork::fail(const Error& why) {
  launcher_.end_job(wire::Abort{bootstrap::ended_by_mpid_status, why.context("TCP").message()});
}

}  // namespace mpid::transport

#include "libmpi/dynamic/port.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>

#include <algorithm>
#include <map>

#include "libmpi/dynamic/port_name.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/transport/tcp/address.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid::dynamic {
namespace {

constexpr std::size_t max_silent_callers = 64;  // beyond this, the oldest is dropped
constexpr std::chrono::milliseconds time_between_dials{250};
constexpr std::string_view ack = "+";

using Ports = std::map<std::string, std::shared_ptr<Port>, std::less<>>;

Ports& open_ports() {
  static Ports& ports = *new Ports;
  return ports;
}

std::shared_ptr<Port> own_port(std::string_view name) {
  const auto found = open_ports().find(trimmed(name));
  if (found == open_ports().end()) fail(ErrorCode::port, "this process has no open port of that name");
  return found->second;
}

std::string_view secret_of(const transport::EndpointAddress& endpoint) {
  return {reinterpret_cast<const char*>(endpoint.secret.data()), endpoint.secret.size()};
}

// Compares in constant time, so that timing does not reveal the secret.
bool is_secret(std::string_view presented, const transport::EndpointAddress& endpoint) {
  const std::string_view secret = secret_of(endpoint);
  int difference = presented.size() != secret.size() ? 1 : 0;
  for (std::size_t index = 0; index < presented.size(); ++index) difference |= presented[index] ^ secret[index];
  return difference == 0;
}

// Well over node_timeout, so that a job which has lost a node says so, and does not blame a port.
std::int64_t silence_limit_ms() {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(3 * p2p::welcome().link_timeout_ms, INT32_MAX));
}

// Sets keep-alives and a timeout, so that a wait on this socket ends if the other node falls silent or never answers.
void watch_for_silence(const Fd& socket) {
  const auto timeout_ms = static_cast<int>(silence_limit_ms());
  const int yes = 1;
  const int probe_seconds = std::clamp(timeout_ms / 4000, 1, 60);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof yes);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, &probe_seconds, sizeof probe_seconds);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof probe_seconds);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout_ms, sizeof timeout_ms);
  transport::disable_delay(socket);
}

Fd alarm_for(Timeout timeout) { return timeout ? start_alarm(*timeout) : Fd{}; }

bool read_ack(LeaderLink& link) {
  char byte = 0;
  return link.read(bytes_of(byte)) && byte == ack.front();
}

[[noreturn]] void fail_for_timeout(const transport::EndpointAddress& endpoint) {
  fail(ErrorCode::port, "{} did not accept in time; the hint `timeout` sets how long to wait",
       transport::describe_address(endpoint));
}

Result<LeaderLink> try_to_dial(const transport::EndpointAddress& endpoint, const Fd& alarm) {
  Result<Fd> socket = transport::begin_connect_to_endpoint(endpoint);
  if (!socket) return socket.error().context("{}", transport::describe_address(endpoint));
  watch_for_silence(*socket);
  LeaderLink link{std::move(*socket), false};
  if (!wait_unless(alarm.get(), link.socket(), POLLOUT)) fail_for_timeout(endpoint);
  if (link.write(secret_of(endpoint))) return link;
  const int error = errno;
  return Error{std::strerror(error), error}.context("{}", transport::describe_address(endpoint));
}

// Connects and sends the secret. It retries through a short network outage.
LeaderLink dial(const transport::EndpointAddress& endpoint, const Fd& alarm) {
  const std::int64_t deadline_ns = monotonic_ns() + (silence_limit_ms() * millisecond_ns);
  for (;;) {
    Result<LeaderLink> link = try_to_dial(endpoint, alarm);
    if (link) return std::move(*link);
    if (!transport::may_pass(link.error().error_number()) || monotonic_ns() >= deadline_ns ||
        !wait_unless(alarm.get(), start_alarm(time_between_dials).get(), POLLIN)) {
      fail(ErrorCode::port, "{}", link.error().message());
    }
  }
}

}  // namespace

Port::Port() : activity_(opened(::epoll_create1(EPOLL_CLOEXEC), ErrorCode::port, "epoll_create1")) {
  Result<Fd> listener = transport::listen_for_endpoint(p2p::welcome().address, p2p::welcome().ports, endpoint_);
  if (!listener) fail(ErrorCode::port, "{}", listener.error().message());
  if (::getentropy(endpoint_.secret.data(), endpoint_.secret.size()) != 0) {
    fail(ErrorCode::port, "getentropy: {}", std::strerror(errno));
  }
  listener_ = std::move(*listener);
  watch(EPOLL_CTL_ADD, listener_);
}

std::string Port::name() const { return port_name(endpoint_); }

std::optional<LeaderLink> Port::accept(int alarm) {
  for (;;) {
    if (Fd client = take_client()) {
      watch_for_silence(client);
      LeaderLink link{std::move(client), true};
      if (link.write(ack) && wait_unless(alarm, link.socket(), POLLIN) && read_ack(link)) return link;
    } else if (!admit_caller() && !wait_unless(alarm, activity_.get(), POLLIN)) {
      return std::nullopt;
    }
  }
}

void Port::close() { ::shutdown(listener_.get(), SHUT_RDWR); }

// Returns the first caller that has sent the secret. Callers that sent anything else, or hung up, are dropped.
Fd Port::take_client() {
  for (auto caller = callers_.begin(); caller != callers_.end();) {
    decltype(endpoint_.secret) piece{};
    const ssize_t received = ::recv(caller->socket.get(), piece.data(), piece.size() - caller->presented.size(), 0);
    const bool has_left = received == 0 || (received < 0 && errno != EAGAIN && errno != EINTR);
    if (received > 0) caller->presented.append(piece.begin(), piece.begin() + received);
    if (!has_left && caller->presented.size() < piece.size()) {
      ++caller;
      continue;
    }
    Caller finished = std::move(*caller);
    caller = callers_.erase(caller);
    watch(EPOLL_CTL_DEL, finished.socket);
    if (is_secret(finished.presented, endpoint_)) return std::move(finished.socket);
  }
  return {};
}

// Accepts one connection. Returns false if none is pending.
bool Port::admit_caller() {
  const int socket = ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (socket < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)) return false;
  if (socket < 0 && errno == EINVAL) fail(ErrorCode::port, "the port has been closed");
  callers_.push_back({opened(socket, ErrorCode::port, "accept")});
  watch(EPOLL_CTL_ADD, callers_.back().socket);
  if (callers_.size() > max_silent_callers) {
    watch(EPOLL_CTL_DEL, callers_.front().socket);
    callers_.pop_front();
  }
  return true;
}

void Port::watch(int operation, const Fd& socket) {
  epoll_event event{.events = EPOLLIN};
  if (::epoll_ctl(activity_.get(), operation, socket.get(), &event) != 0) {
    fail(ErrorCode::port, "epoll_ctl: {}", std::strerror(errno));
  }
}

std::string open_port() {
  const auto port = std::make_shared<Port>();
  return open_ports().emplace(port->name(), port).first->first;
}

void close_port(std::string_view name) {
  const std::shared_ptr<Port> port = own_port(name);
  port->close();
  open_ports().erase(port->name());
}

Timeout timeout_in(const attached::Info& hints) {
  const std::string* text = hints.find("timeout");
  if (text == nullptr) return std::nullopt;
  const Result<std::chrono::milliseconds> timeout = parse_duration(*text);
  if (!timeout) fail(ErrorCode::info_value, "the hint timeout: {}", timeout.error().message());
  return *timeout;
}

LeaderLink accept_at(std::string_view name, Timeout timeout) {
  const std::shared_ptr<Port> port = own_port(name);
  const Fd alarm = alarm_for(timeout);
  std::optional<LeaderLink> link = port->accept(alarm.get());
  if (!link) fail(ErrorCode::port, "nobody connected within the timeout");
  return std::move(*link);
}

LeaderLink connect_to(std::string_view name, Timeout timeout) {
  const transport::EndpointAddress endpoint = parse_port_name(name);
  const Fd alarm = alarm_for(timeout);
  LeaderLink link = dial(endpoint, alarm);
  if (!wait_unless(alarm.get(), link.socket(), POLLIN)) fail_for_timeout(endpoint);
  if (!read_ack(link) || !link.write(ack)) {
    fail(ErrorCode::port, "{} has been closed, or is another port than the one named",
         transport::describe_address(endpoint));
  }
  return link;
}

}  // namespace mpid::dynamic

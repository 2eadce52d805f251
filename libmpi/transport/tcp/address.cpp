#include "libmpi/transport/tcp/address.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "libmpi/support/random.hpp"
#include "libmpi/transport/socket_set.hpp"

namespace mpid::transport {
namespace {

constexpr std::uint8_t ipv4_prefix[12] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

bool is_ipv4(const EndpointAddress& endpoint) {
  return std::equal(ipv4_prefix, std::end(ipv4_prefix), endpoint.address.begin());
}

// IPv4 gets a socket of its own family, since a node may have no IPv6 at all.
struct SocketAddress {
  SocketAddress() = default;
  explicit SocketAddress(const EndpointAddress& endpoint) {
    const std::uint16_t port = htons(static_cast<std::uint16_t>(endpoint.port));
    if (is_ipv4(endpoint)) {
      v4 = {.sin_family = AF_INET, .sin_port = port};
      std::memcpy(&v4.sin_addr, &endpoint.address[sizeof ipv4_prefix], sizeof v4.sin_addr);
      bytes = sizeof v4;
    } else {
      v6 = {.sin6_family = AF_INET6, .sin6_port = port};
      std::memcpy(&v6.sin6_addr, endpoint.address.data(), sizeof v6.sin6_addr);
    }
  }

  std::uint16_t port() const { return ntohs(any.sa_family == AF_INET ? v4.sin_port : v6.sin6_port); }

  std::string host() const {
    char address[INET6_ADDRSTRLEN] = "?";
    const void* raw = any.sa_family == AF_INET ? static_cast<const void*>(&v4.sin_addr) : &v6.sin6_addr;
    ::inet_ntop(any.sa_family, raw, address, sizeof address);
    return address;
  }

  std::string text() const { return fmt::format("{} port {}", host(), port()); }

  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6{};
  };
  socklen_t bytes = sizeof v6;
};

void enable(const Fd& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

Fd stream_socket(const SocketAddress& address) {
  return new_descriptor([&] { return ::socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
}

Result<Fd> listen_at(EndpointAddress& endpoint) {
  SocketAddress address{endpoint};
  Fd socket = stream_socket(address);
  if (!socket) return errno_error("socket");
  enable(socket, SOL_SOCKET, SO_REUSEADDR);
  if (::bind(socket.get(), &address.any, address.bytes) < 0) return errno_error("bind");
  if (::listen(socket.get(), INT_MAX) < 0) return errno_error("listen");
  if (::getsockname(socket.get(), &address.any, &address.bytes) < 0) return errno_error("getsockname");
  endpoint.port = address.port();
  return socket;
}

}  // namespace

Result<Fd> listen_for_endpoint(const std::string& address, PortRange ports, EndpointAddress& endpoint) {
  std::copy(ipv4_prefix, std::end(ipv4_prefix), endpoint.address.begin());
  if (::inet_pton(AF_INET, address.c_str(), &endpoint.address[sizeof ipv4_prefix]) != 1 &&
      ::inet_pton(AF_INET6, address.c_str(), endpoint.address.data()) != 1) {
    return make_error("{} is not an address to listen on", address);
  }
  const std::uint32_t count = ports.last - ports.first + 1U;
  std::uint16_t start = 0;  // at random, so that the ranks of a node do not all try the same ports
  fill_randomly(start);
  for (std::uint32_t tried = 0; tried < count; ++tried) {
    endpoint.port = ports.first + (start + tried) % count;
    Result<Fd> socket = listen_at(endpoint);
    if (socket) return socket;
    if (socket.error().error_number() != EADDRINUSE) return socket.error().context("listen on {}", address);
  }
  return make_error("no port from {} to {} is free on {}: widen port_range", ports.first, ports.last, address);
}

Result<Fd> begin_connect_to_endpoint(const EndpointAddress& endpoint) {
  const SocketAddress address{endpoint};
  Fd socket = stream_socket(address);
  if (!socket) return errno_error("socket");
  if (::connect(socket.get(), &address.any, address.bytes) < 0 && errno != EINPROGRESS) return errno_error("connect");
  return socket;
}

bool may_pass(int error) {
  return error == ETIMEDOUT || error == ECONNRESET || error == EHOSTUNREACH || error == EHOSTDOWN ||
         error == ENETUNREACH || error == ENETDOWN;
}

void disable_delay(const Fd& socket) { enable(socket, IPPROTO_TCP, TCP_NODELAY); }

std::string describe_address(const EndpointAddress& endpoint) { return SocketAddress{endpoint}.text(); }

std::string describe_peer_address(const Fd& socket) {
  SocketAddress address;
  ::getpeername(socket.get(), &address.any, &address.bytes);
  return address.text();
}

bool has_one_address(const Fd& socket) {
  SocketAddress ours;
  SocketAddress theirs;
  ::getsockname(socket.get(), &ours.any, &ours.bytes);
  ::getpeername(socket.get(), &theirs.any, &theirs.bytes);
  return ours.host() == theirs.host();
}

}  // namespace mpid::transport

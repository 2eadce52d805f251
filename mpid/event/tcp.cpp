#include "mpid/event/tcp.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "mpid/base/quantity.hpp"

namespace mpid {
namespace {

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;

  bool is_v4() const { return any.sa_family == AF_INET; }
  socklen_t size() const { return is_v4() ? sizeof v4 : sizeof v6; }
  std::string_view bytes() const {
    return is_v4() ? std::string_view{reinterpret_cast<const char*>(&v4.sin_addr), sizeof v4.sin_addr}
                   : std::string_view{reinterpret_cast<const char*>(&v6.sin6_addr), sizeof v6.sin6_addr};
  }
};

std::optional<SocketAddress> parse(const std::string& text, std::uint16_t port = 0) {
  SocketAddress v4{.v4 = {.sin_family = AF_INET, .sin_port = htons(port)}};
  if (::inet_pton(AF_INET, text.c_str(), &v4.v4.sin_addr) == 1) return v4;
  SocketAddress v6{.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
  if (::inet_pton(AF_INET6, text.c_str(), &v6.v6.sin6_addr) == 1) return v6;
  return std::nullopt;
}

std::optional<SocketAddress> copy_of(const sockaddr* source) {
  if (source == nullptr || (source->sa_family != AF_INET && source->sa_family != AF_INET6)) return std::nullopt;
  SocketAddress address{.any = *source};
  std::memcpy(&address, source, address.size());
  return address;
}

// A socket of both families shows an IPv4 peer as ::ffff:a.b.c.d.
Endpoint endpoint_of(const SocketAddress& address) {
  const bool mapped = !address.is_v4() && IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr);
  char text[INET6_ADDRSTRLEN] = "";
  ::inet_ntop(address.is_v4() || mapped ? AF_INET : AF_INET6, address.bytes().data() + (mapped ? 12 : 0), text,
              sizeof text);
  return {text, ntohs(address.is_v4() ? address.v4.sin_port : address.v6.sin6_port)};
}

Endpoint query_endpoint(int socket, int (*query)(int, sockaddr*, socklen_t*)) {
  SocketAddress address{.v6 = {}};
  socklen_t size = sizeof address;
  return query(socket, &address.any, &size) == 0 ? endpoint_of(address) : Endpoint{};
}

void set_option(const Fd& socket, int level, int option, int value) {
  ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

Fd open_socket(int family) {
  Fd socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (socket) set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);  // accepted sockets inherit it
  return socket;
}

Result<Fd> listen_at(const Endpoint& endpoint) {
  const std::optional<SocketAddress> address = parse(endpoint.address, endpoint.port);
  if (!address) return make_error("{} is not an address", endpoint.address);
  Fd socket = open_socket(address->any.sa_family);
  if (!socket) return errno_error("socket");
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (!address->is_v4()) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket.get(), &address->any, address->size()) < 0 || ::listen(socket.get(), SOMAXCONN) < 0) {
    return errno_error("listen on {}", endpoint.text());
  }
  return socket;
}

bool share_prefix(const SocketAddress& a, const SocketAddress& b, std::size_t bits) {
  if (a.any.sa_family != b.any.sa_family) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((a.bytes()[bit / 8] ^ b.bytes()[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

struct InterfaceAddress {
  std::string interface;
  SocketAddress address;
};

// IPv4 addresses come first. Link-local ones are of no use to other nodes, and are left out.
Result<std::vector<InterfaceAddress>> interface_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) < 0) return errno_error("list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};
  std::vector<InterfaceAddress> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::optional<SocketAddress> address = copy_of(entry->ifa_addr);
    if (address && (address->is_v4() || !IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr))) {
      found.push_back({entry->ifa_name, *address});
    }
  }
  std::stable_partition(found.begin(), found.end(), [](const auto& entry) { return entry.address.is_v4(); });
  return found;
}

}  // namespace

std::string Endpoint::text() const {
  return address.find(':') == std::string::npos ? fmt::format("{}:{}", address, port)
                                                : fmt::format("[{}]:{}", address, port);
}

Result<Fd> listen_tcp(const std::string& address, PortRange ports) {
  const std::string host = !address.empty() ? address : open_socket(AF_INET6) ? "::" : "0.0.0.0";
  const unsigned count = ports.last - ports.first + 1U;
  const unsigned start = static_cast<unsigned>(::getpid()) % count;  // so that processes seldom try the same ports
  for (unsigned tried = 0; tried < count; ++tried) {
    Result<Fd> socket = listen_at({host, static_cast<std::uint16_t>(ports.first + (start + tried) % count)});
    if (socket || count == 1 || socket.error().error_number() != EADDRINUSE) return socket;
  }
  return Error{fmt::format("every port of port_range {}-{} is in use", ports.first, ports.last), EADDRINUSE};
}

Result<Fd> accept_tcp(int listening_socket) {
  Fd socket{::accept4(listening_socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (!socket) return errno_error("accept");
  return socket;
}

Result<Fd> begin_connect(const Endpoint& endpoint) {
  const std::optional<SocketAddress> address = parse(endpoint.address, endpoint.port);
  if (!address) return make_error("{} is not an address", endpoint.address);
  Fd socket = open_socket(address->any.sa_family);
  if (!socket || (::connect(socket.get(), &address->any, address->size()) < 0 && errno != EINPROGRESS)) {
    return Error{std::strerror(errno), errno};
  }
  return socket;
}

Result<void> connect_outcome(int socket) {
  int error_number = 0;
  socklen_t size = sizeof error_number;
  if (::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error_number, &size) < 0) error_number = errno;
  if (error_number != 0) return Error{std::strerror(error_number), error_number};
  return {};
}

Endpoint local_endpoint(int socket) { return query_endpoint(socket, ::getsockname); }
Endpoint remote_endpoint(int socket) { return query_endpoint(socket, ::getpeername); }

bool is_numeric_address(const std::string& text) { return parse(text).has_value(); }

bool is_loopback(const std::string& address) {
  const std::optional<SocketAddress> parsed = parse(address);
  return parsed && (parsed->is_v4() ? parsed->bytes()[0] == 127 : IN6_IS_ADDR_LOOPBACK(&parsed->v6.sin6_addr));
}

Result<std::vector<std::string>> resolve(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int status = ::getaddrinfo(host.c_str(), nullptr, &hints, &first); status != 0) {
    return make_error("look up {}: {}", host, ::gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, ::freeaddrinfo};
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    if (const auto address = copy_of(entry->ai_addr)) addresses.push_back(endpoint_of(*address).address);
  }
  if (addresses.empty()) return make_error("look up {}: it has no address", host);
  std::stable_partition(addresses.begin(), addresses.end(), [](const auto& each) { return !is_loopback(each); });
  return addresses;
}

Result<std::string> address_in(const std::string& network) {
  const std::size_t slash = network.find('/');
  const std::optional<SocketAddress> subnet = parse(network.substr(0, slash));
  std::uint64_t bits = subnet ? subnet->bytes().size() * 8 : 0;
  if (slash != std::string::npos) {
    const Result<std::uint64_t> stated = parse_number(network.substr(slash + 1), 0, bits);
    if (!subnet || !stated) return make_error("{} is not a subnet such as 10.1.0.0/16 or fd00::/64", network);
    bits = *stated;
  }
  const Result<std::vector<InterfaceAddress>> own = interface_addresses();
  if (!own) return own.error();
  for (const auto& [interface, address] : *own) {
    if (subnet ? share_prefix(address, *subnet, bits) : interface == network) return endpoint_of(address).address;
  }
  return make_error("this node has no address {} {}", subnet ? "in" : "on an interface", network);
}

Result<std::string> interface_with(const std::string& address) {
  const Result<std::vector<InterfaceAddress>> own = interface_addresses();
  if (!own) return own.error();
  for (const auto& [interface, its_address] : *own) {
    if (endpoint_of(its_address).address == address) return std::string{interface};
  }
  return make_error("no interface of this node has the address {}", address);
}

}  // namespace mpid

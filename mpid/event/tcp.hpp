// TCP sockets for IPv4 and IPv6. All are non-blocking and close on exec.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/job_settings.hpp"
#include "mpid/base/result.hpp"

namespace mpid {

struct Endpoint {
  std::string address;  // numeric, without brackets
  std::uint16_t port = 0;

  std::string text() const;  // 10.0.0.9:7117 or [fd00::5]:7117
};

// Listens on a free port of `ports`; 0 to 0 means any. An empty address means all of this node's, of both families.
Result<Fd> listen_tcp(const std::string& address, PortRange ports);

// Takes one waiting connection, or fails with EAGAIN.
Result<Fd> accept_tcp(int listening_socket);

// Begins to connect. The socket becomes writable when the attempt ends, and then connect_outcome() tells how.
Result<Fd> begin_connect(const Endpoint& endpoint);
Result<void> connect_outcome(int socket);

Endpoint local_endpoint(int socket);
Endpoint remote_endpoint(int socket);

bool is_numeric_address(const std::string& text);
bool is_loopback(const std::string& address);

// The addresses of a host name, best first. It blocks for as long as the name service does.
Result<std::vector<std::string>> resolve(const std::string& host);

// This node's address in a subnet (10.1.0.0/16, fd00::/64) or on an interface (ib0).
Result<std::string> address_in(const std::string& network);
Result<std::string> interface_with(const std::string& address);  // a numeric one of this node's

}  // namespace mpid

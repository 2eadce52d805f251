// Sockets for endpoint addresses. All are non-blocking and close on exec.
#pragma once

#include <string>

#include "libmpi/transport/process_id.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/job_settings.hpp"
#include "mpid/base/result.hpp"

namespace mpid::transport {

// Listens on a free port of `ports`, and puts the address and port into `endpoint`.
Result<Fd> listen_for_endpoint(const std::string& address, PortRange ports, EndpointAddress& endpoint);

// The socket becomes writable when the attempt has ended.
Result<Fd> begin_connect_to_endpoint(const EndpointAddress& endpoint);

// Whether an attempt to connect that has failed with this error may succeed later: after an outage, or once a full
// listen queue has room.
bool may_pass(int error);

// Turns Nagle's algorithm off, so that short frames leave at once.
void disable_delay(const Fd& socket);

std::string describe_address(const EndpointAddress& endpoint);  // "10.0.0.9 port 20017"
std::string describe_peer_address(const Fd& socket);
bool has_one_address(const Fd& socket);  // at both ends

}  // namespace mpid::transport

// Whether another node can reach the ports that ranks and leads listen on.
#pragma once

#include <functional>

#include "mpid/daemon/node.hpp"

namespace mpid {

// A port of port_range, at the address that ranks use. The kernel completes connections to it; nobody accepts them.
struct OpenProbe {
  Fd socket;
  protocol::ProbePort port;
};
Result<OpenProbe> open_probe(const Node& node);

// Connects to the probe of the node `owner`, and calls back with a finding if that fails.
[[nodiscard]] Work try_probe(const Node& node, const std::string& owner, const protocol::ProbePort& port,
                             std::function<void(std::optional<protocol::Finding>)> done);

}  // namespace mpid

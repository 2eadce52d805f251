// One node's part of `mpictl doctor`: it checks itself, and that it can reach the caller.
#pragma once

#include "mpid/daemon/node.hpp"

namespace mpid {

Work examine_node(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond);

}  // namespace mpid

#pragma once

#include <string>

#include "mpid/supervisor/node/program/environment.hpp"

namespace mpid {

// Tells the MPI that a program keeps at which of the node's addresses the others reach it, unless the user has. Left
// to itself it tries every interface, and hangs on one such as docker0, whose address is the same on all nodes.
void advise_on_network(const std::string& address, Environment& environment);

}  // namespace mpid

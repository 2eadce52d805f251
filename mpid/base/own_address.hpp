#pragma once

#include <string>

namespace mpid {

// Where other nodes reach this one, if no mesh tells us: the address of its name, or else that of the first interface
// that is up, or else loopback. It is numeric. This blocks for as long as the name service does.
std::string address_for_other_nodes(const std::string& node_name);

}  // namespace mpid

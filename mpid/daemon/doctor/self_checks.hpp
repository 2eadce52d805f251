// What `mpictl doctor` has each node check of itself.
#pragma once

#include <string>
#include <vector>

#include "mpid/base/settings.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

protocol::Finding finding(const std::string& node, const char* check, const std::string& problem,
                          const std::string& cure);

// Its files, limits, space and RDMA devices. It blocks.
std::vector<protocol::Finding> check_machine(const NodeSettings& settings, const std::string& configuration_path);

}  // namespace mpid

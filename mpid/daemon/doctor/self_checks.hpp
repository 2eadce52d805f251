// What `mpictl doctor` has each node check of itself.
#pragma once

#include <string>
#include <vector>

#include "mpid/base/settings.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

protocol::Finding finding(const std::string& node, const char* check, const std::string& problem,
                          const std::string& cure);

struct MachineReport {
  std::vector<protocol::Finding> findings;
  bool uses_rdma = false;
};

// Its files, limits, space and RDMA devices. It blocks.
MachineReport check_machine(const Settings& all, const std::string& configuration_path);

}  // namespace mpid

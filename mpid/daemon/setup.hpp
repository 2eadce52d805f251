#pragma once

#include <string>
#include <vector>

#include "mpid/config/configuration.hpp"

namespace mpid {

// All that the daemon reads from the admin's files.
struct Setup {
  Configuration configuration;
  std::vector<std::string> keys;  // none without other nodes

  static Result<Setup> load(const std::string& path);  // blocks
};

}  // namespace mpid

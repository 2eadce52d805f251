// The cluster's key file: one key on each line, as 64 hexadecimal digits. Blank lines and # comments are skipped.
#pragma once

#include <string>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

inline constexpr std::size_t max_cluster_keys = 8;

// Refuses a file that anybody but its owner can read or change. The result is never empty.
Result<std::vector<std::string>> read_cluster_keys(const std::string& path);

}  // namespace mpid

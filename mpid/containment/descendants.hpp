#pragma once

#include <sys/types.h>

#include <functional>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

struct ProcessStatus {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  bool ended = false;  // but not yet reaped
  bool stopped = false;
};

Result<ProcessStatus> read_process_status(pid_t pid);

// The descendants of this process according to /proc, parents first. Those that `spare` accepts are left out, together
// with their own descendants.
Result<std::vector<ProcessStatus>> list_descendants(const std::function<bool(pid_t)>& spare);

}  // namespace mpid

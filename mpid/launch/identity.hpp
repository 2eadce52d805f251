#pragma once

#include <sys/types.h>

#include <vector>

namespace mpid {

// Who a job runs as.
struct Identity {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

}  // namespace mpid

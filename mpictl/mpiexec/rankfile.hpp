// Open MPI's rankfile:
//
//   rank 0=n1 slot=1:0-2      on socket 1, cores 0 to 2; "0:0;1:0" names cores of two sockets, and "1:*" all of one
//   rank 1=+n2 slot=4,5       on the third of the job's hosts, cores 4 and 5 of the node
#pragma once

#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/protocol/placement.pb.h"

namespace mpid {

struct RankPlace {
  std::string host;
  protocol::NamedCpus cpus;
};

// By rank. In a physical one the numbers are the kernel's.
Result<std::vector<RankPlace>> read_rankfile(const std::string& path, bool is_physical);

}  // namespace mpid

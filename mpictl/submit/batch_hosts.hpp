#pragma once

#include <vector>

#include "mpid/config/hosts.hpp"

namespace mpid {

// Inside a job of PBS, LSF or Grid Engine, the hosts of the allocation with their slots. None elsewhere, under Slurm,
// and for the children of a singleton.
Result<std::vector<HostEntry>> batch_hosts();

}  // namespace mpid

// The choice of cores where there is no daemon to keep a ledger.
#pragma once

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/placement/cores.hpp"

namespace mpid {

struct DaemonlessGrant {
  CoreGrant grant;
  Fd claim;  // while it is open, other launchers on this machine bind their ranks elsewhere if they can
};

// Loads hwloc only if the answer depends on it.
Result<DaemonlessGrant> choose_cores_alone(CoreRequest request, const std::string& node);

}  // namespace mpid

// The choice of cores and GPUs where there is no daemon to keep a ledger.
#pragma once

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/placement/cores.hpp"
#include "mpid/placement/gpus.hpp"

namespace mpid {

struct DaemonlessGrant {
  CoreGrant grant;
  Fd claim;  // while it is open, other launchers on this machine bind their ranks elsewhere if they can
};

// Loads hwloc only if the answer depends on it.
Result<DaemonlessGrant> choose_cores_alone(CoreRequest request, const std::string& node);

// For the ranks that have got `cores`, whose claim then covers these too.
protocol::GpuGrant choose_gpus_alone(std::span<const Gpu> gpus, const GpuRequest& request, const std::string& node,
                                     DaemonlessGrant& cores);

}  // namespace mpid

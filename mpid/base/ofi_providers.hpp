// Which provider of libfabric a process uses. It reads only sysfs, so a machine without such a device loads no library,
// and `mpictl doctor` comes to the same answer as a rank.
#pragma once

#include <string>
#include <vector>

namespace mpid {

// Those to try, the best first: the one that the setting ofi_provider names, else those of this machine's devices.
std::vector<std::string> wanted_ofi_providers(const std::string& setting);

}  // namespace mpid

// mpid.slice, which holds all jobs. Its properties are the admin's.
#pragma once

#include <cstdint>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"

namespace mpid::slice {

inline constexpr const char* name = "mpid.slice";

// Sets MemoryMax= in a drop-in that any of the admin's outranks. Returns whether systemd has to reload for it.
Result<bool> reserve_memory(MemoryShare reserved);

Result<std::vector<std::uint32_t>> allowed_cpus();  // AllowedCPUs=. It blocks

}  // namespace mpid::slice

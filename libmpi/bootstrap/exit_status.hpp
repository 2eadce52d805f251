#pragma once

namespace mpid::bootstrap {

inline constexpr int ended_by_mpid_status = 125;  // as in mpictl

}  // namespace mpid::bootstrap

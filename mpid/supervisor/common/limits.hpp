// Limits that both the lead and the nodes apply.
#pragma once

#include <chrono>
#include <cstddef>

namespace mpid {

inline constexpr std::chrono::milliseconds time_for_stacks{20'000};  // on each node
inline constexpr std::size_t max_snapshot_bytes = 64 << 10;
inline constexpr std::size_t max_suspects = 16;
inline constexpr std::size_t max_lines_in_message = 12;                // `mpictl inspect` shows all lines
inline constexpr std::size_t max_stacks = 1000;                        // different stacks in one report
inline constexpr std::size_t max_fence_bytes = std::size_t{30} << 20;  // PMI data of all nodes together

}  // namespace mpid

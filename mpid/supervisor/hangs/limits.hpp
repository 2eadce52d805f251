#pragma once

#include <chrono>
#include <cstddef>

namespace mpid {

inline constexpr std::chrono::milliseconds time_for_stacks{20'000};  // on each node
inline constexpr std::size_t max_snapshot_bytes = 64 << 10;
inline constexpr std::size_t max_suspects = 16;
inline constexpr std::size_t max_lines_in_message = 12;  // `mpictl inspect` has all
inline constexpr std::size_t max_stacks = 1000;          // that differ

}  // namespace mpid

#pragma once

#include <cstdint>
#include <ctime>

namespace mpid::inline support {

inline constexpr std::int64_t microsecond_ns = 1000;
inline constexpr std::int64_t millisecond_ns = 1000 * microsecond_ns;
inline constexpr std::int64_t second_ns = 1000 * millisecond_ns;

inline std::int64_t monotonic_ns() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * second_ns + now.tv_nsec;
}

}  // namespace mpid::inline support

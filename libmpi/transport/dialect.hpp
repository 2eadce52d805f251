#pragma once

#include <cstdint>

namespace mpid::transport {

// Ranks that talk must agree on more than a protocol: on the layout of shared memory, and on each collective's
// algorithm. Whoever changes one of these increments the last digit. Ranks compare it before their first message.
inline constexpr std::uint64_t dialect = 0x37'7463'656c'6169'64;  // "dialect7"

inline constexpr const char* other_dialect =
    "another version of mpid's library; install the same one on all nodes, and submit again";

}  // namespace mpid::transport

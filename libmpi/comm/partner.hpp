#pragma once

#include <optional>

#include "libmpi/p2p/needs.hpp"

namespace mpid::comm {

// Both groups of an inter-communicator number their ranks from 0, so a collective's message from the remote group has
// this bit set in its source.
inline constexpr int remote_source_bit = 1 << 30;

// The process that a wait depends on, if there is exactly one and it is known.
std::optional<transport::ProcessIndex> partner_of(const p2p::Need& need);

}  // namespace mpid::comm

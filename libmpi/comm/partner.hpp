#pragma once

#include <optional>

#include "libmpi/p2p/needs.hpp"

namespace mpid::comm {

// Both groups of an inter-communicator have the same ranks, so a collective's envelopes from the other one have this in
// their source.
inline constexpr int remote_source_bit = 1 << 30;

// The process that could meet a need, if there is exactly one and we can tell which.
std::optional<transport::ProcessIndex> partner_of(const p2p::Need& need);

}  // namespace mpid::comm

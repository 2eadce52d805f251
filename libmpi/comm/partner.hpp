#pragma once

#include <optional>

#include "libmpi/p2p/needs.hpp"

namespace mpid {

// Both groups of an inter-communicator have the same ranks, so a collective's envelopes from the other one have this in
// their source.
inline constexpr int remote_source_bit = 1 << 30;

// The process that could meet a need, if there is exactly one and we can tell which.
std::optional<ProcessIndex> partner_of(const Need& need);

}  // namespace mpid

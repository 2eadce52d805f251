#pragma once

#include <compare>
#include <cstdint>

#include "mpid/protocol/link.pb.h"

namespace mpid {

// Identifies a rank among all worlds of its job.
struct RankKey {
  std::uint32_t world = 0;
  std::uint32_t rank = 0;

  auto operator<=>(const RankKey&) const = default;
};

inline RankKey key_of(const protocol::RankId& id) { return {id.world(), id.rank()}; }

}  // namespace mpid

// How messages name ranks, calls and signals.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "mpid/base/quantity.hpp"
#include "mpid/supervisor/common/rank_key.hpp"

namespace mpid {

// "rank 3 on node n1", or "rank 3 of spawned world 1 on node n1".
std::string describe_rank(std::uint32_t world, std::uint32_t rank, std::string_view node);

// "rank 3" or "ranks 0-3,8".
std::string describe_ranks(std::span<const std::uint32_t> ranks);

std::string describe_key(RankKey key);                     // "rank 3", or "rank 3 of spawned world 1"
std::string describe_keys(std::span<const RankKey> keys);  // ascending, and of one world

// " in MPI_Send" or " outside MPI, after MPI_Send", to append; nothing if there was no call.
std::string describe_last_call(std::string_view call, bool under_way);

std::string signal_name(int signal);  // "SIGTERM"

}  // namespace mpid

// The labels and file names that other launchers' flags ask for. mpictl has checked their codes:
//
//   %r  the rank, as WORLD.RANK if it was spawned       %h  its node's name       %t  the time
//   %R  the same, with as many digits as the size has   %p  its node's number     %%  a percent sign
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mpid/protocol/supervision.pb.h"

namespace mpid {

std::string expand_rank_pattern(std::string_view pattern, const protocol::Assignment& assignment, std::uint32_t world,
                                std::uint32_t rank);

}  // namespace mpid

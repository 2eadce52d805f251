#pragma once

#include <cstdint>
#include <string_view>

#include "mpid/base/result.hpp"

namespace mpid {

Result<std::uint32_t> parse_signal(std::string_view text);  // USR1, SIGUSR1 or 10

}  // namespace mpid

// The pattern of --output: %j is the job, %r the rank, and %% a percent sign.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mpid/base/result.hpp"

namespace mpid {

Result<std::string> expand_output_pattern(std::string_view pattern, std::string_view job, std::uint32_t rank);

}  // namespace mpid

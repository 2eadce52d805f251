// The pattern of --output: %j is the job, %r the rank, %A the array, %a the index in it, and %% a percent sign.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mpid/base/result.hpp"

namespace mpid {

// Without a rank %r stays as it is, and so does %a unless `job` is a task of an array.
Result<std::string> expand_output_pattern(std::string_view pattern, std::string_view job,
                                          std::optional<std::uint32_t> rank);
bool pattern_has(std::string_view pattern, char code);

}  // namespace mpid

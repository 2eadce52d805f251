#pragma once

#include <cstdint>
#include <cstdlib>

#include "mpid/base/quantity.hpp"

namespace mpid::bootstrap {

// The number in an environment variable. The error names the variable.
inline Result<std::uint64_t> number_in(const char* variable, std::uint64_t least = 0, std::uint64_t most = UINT64_MAX) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return make_error("{} is not set", variable);
  const Result<std::uint64_t> number = parse_number(text, least, most);
  return number ? number : number.error().context("{}", variable);
}

}  // namespace mpid::bootstrap

#pragma once

#include <span>
#include <string_view>

#include "mpictl/mpiexec/translation.hpp"

namespace mpid {

struct Flag {
  std::string_view names;
  std::string_view values;  // a placeholder for each
  std::string_view help;    // or why it is refused
  Result<void> (*apply)(Arguments values, Translation& translation) = nullptr;
};

std::span<const Flag> honoured_flags();
std::span<const Flag> meaningless_flags();
std::span<const Flag> refused_flags();

}  // namespace mpid

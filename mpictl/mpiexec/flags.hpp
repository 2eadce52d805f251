#pragma once

#include <string>

#include "mpictl/mpiexec/translation.hpp"

namespace mpid {

// Reads the flag at the start of `arguments`, and returns what follows its values.
Result<Arguments> read_flag(Arguments arguments, Translation& translation);

std::string describe_flags();  // for --help

}  // namespace mpid

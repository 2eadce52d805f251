// Open MPI's MCA parameters, from flags, variables and files.
#pragma once

#include <string>
#include <string_view>

#include "mpictl/mpiexec/translation.hpp"

namespace mpid {

// The ranks get it as a variable that starts with `prefix`, for a program that keeps Open MPI.
Result<void> take_parameter(std::string_view prefix, const std::string& key, const std::string& value,
                            Translation& translation);
Result<void> read_tune_files(const std::string& paths, Translation& translation);

// Those that stand for flags. They come first, so that flags override them.
Result<void> read_parameter_variables(Translation& translation);

void choose_transports(Translation& translation);  // once all parameters are known

}  // namespace mpid

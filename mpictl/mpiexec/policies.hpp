// The flags of other launchers whose values are small languages.
#pragma once

#include <string>

#include "mpictl/mpiexec/translation.hpp"

namespace mpid {

Result<void> translate_binding(const std::string& policy, Translation& translation);  // --bind-to
Result<void> translate_mapping(const std::string& policy, Translation& translation);  // --map-by
Result<void> translate_parameter(const std::string& key, const std::string& value, Translation& translation);  // --mca

}  // namespace mpid

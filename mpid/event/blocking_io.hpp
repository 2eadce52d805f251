// Reads and writes on descriptors that belong to the user's shell, whose mode is not ours to change. They block
// whatever that mode is, so a process with a loop to serve calls them through Loop::offload.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "mpid/base/result.hpp"

namespace mpid {

Result<void> write_blocking(int descriptor, std::string_view bytes);

// Empty at the end of the file.
Result<std::string> read_blocking(int descriptor, std::size_t max_bytes);

}  // namespace mpid

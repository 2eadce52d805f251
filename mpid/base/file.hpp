// Small files, read or written whole. A relative path starts at the descriptor `folder`.
#pragma once

#include <fcntl.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

// Errors name the path. A file longer than `max_bytes` is one.
Result<std::string> read_file(const std::string& path, std::size_t max_bytes, int folder = AT_FDCWD);

// Writes to a file that exists, in one call, as /proc and /sys require.
Result<void> write_kernel_file(const std::string& path, std::string_view text, int folder = AT_FDCWD);

// The names in a folder, without "." and "..".
Result<std::vector<std::string>> list_folder(const std::string& path, int folder = AT_FDCWD);

}  // namespace mpid

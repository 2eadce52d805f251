#pragma once

#include <string>
#include <string_view>

#include "mpid/base/result.hpp"

namespace mpid {

struct Executable {
  std::string path;          // may be relative to the working directory
  bool needs_shell = false;  // text without a #! line
  std::string interpreter;   // that of a #! line
};

// Finds `name` as a shell would, and failing that in the working directory, which is open as `directory`. It may block.
// The error's number is ENOENT only if the program itself is missing.
Result<Executable> find_executable(const std::string& name, std::string_view search_path, int directory);

// Absolute and without links; or as it is, if there is no such file.
std::string real_path(const std::string& path, int directory);

std::string own_executable();

}  // namespace mpid

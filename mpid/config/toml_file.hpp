// A TOML file as a flat list, so that one source file alone compiles toml++.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

struct TomlEntry {
  std::vector<std::string> keys;  // those of its tables, and its own
  std::string text;               // of a list: its items, with commas between
  std::string origin;             // "FILE:LINE"
  std::uint32_t line = 0;
  bool is_empty_table = false;
};

// The values in the file's order. Errors start with "FILE:LINE", or with "FILE" and then carry an errno.
Result<std::vector<TomlEntry>> read_toml_file(const std::string& path);

}  // namespace mpid

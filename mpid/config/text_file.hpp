// Files that people write by hand.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

// Undoes what editors add unseen: byte-order marks, other line ends than "\n", and no-break spaces.
std::string plain_text(std::string_view text);

Result<std::string> read_text_file(const std::string& path);  // as plain_text()

std::vector<std::string_view> split_lines(std::string_view text);  // with the empty ones

}  // namespace mpid

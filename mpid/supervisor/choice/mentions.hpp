// What a script, or a wrapper such as numactl, may go on to run. It is a guess from the words of the command line and
// of the scripts that they name: nothing is run or expanded.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "mpid/supervisor/node/environment.hpp"
#include "mpid/supervisor/node/executable.hpp"

namespace mpid {

inline constexpr std::size_t max_mentions = 256;           // words that are looked up as files
inline constexpr std::size_t max_script_bytes = 64 << 10;  // that are read of each script and argument

struct Mentions {
  std::vector<std::string> programs;  // the paths of ELF files
  std::string gpu_module;             // the first that a script imports
};

// It may block.
Mentions find_mentions(const Executable& executable, std::span<const std::string> arguments, int directory,
                       const Environment& environment);

}  // namespace mpid

// What a script, or a wrapper such as numactl, may go on to run. It is a guess from the words of the command line and
// of the scripts that they name: nothing is run.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "mpid/supervisor/node/program/environment.hpp"
#include "mpid/supervisor/node/program/executable.hpp"

namespace mpid {

// At these limits the search stops, and returns what it has found.
inline constexpr std::size_t max_mentioned_names = 256;  // also the arguments that are read
inline constexpr std::size_t max_mentioned_paths = 1024;
inline constexpr std::size_t max_mentioned_folders = 16;
inline constexpr std::size_t max_script_bytes = 64 << 10;  // that are read of each script and argument

struct Mentions {
  std::vector<std::string> programs;  // the paths of ELF files
  std::string gpu_module;             // the first that a script imports
  bool runs_r = false;                // which puts the system's folder first in LD_LIBRARY_PATH
};

// It may block.
Mentions find_mentions(const Executable& executable, std::span<const std::string> arguments, int directory,
                       const Environment& environment);

}  // namespace mpid

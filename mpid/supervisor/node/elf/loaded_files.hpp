// The libraries that the loader would bring into a program, found in the order of ld.so(8) and without running
// anything.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/supervisor/node/elf/elf_file.hpp"

namespace mpid {

// The search stops at either limit, and gives what it has found.
inline constexpr std::size_t max_loaded_files = 2048;
inline constexpr std::size_t max_library_candidates = 200'000;

struct LoadedFile {
  std::string name;  // as it was asked for
  std::string path;  // empty if it was not found, or cannot be read
  ElfDependencies elf;
  std::size_t asker = 0;      // the file that first asked for it
  bool beats_search = false;  // it is found before LD_LIBRARY_PATH is looked at
};

struct LibrarySearch {
  enum class Interest : std::uint8_t {
    none,
    itself,
    with_its_libraries,
  };

  int directory;                  // where relative paths start
  std::string_view library_path;  // LD_LIBRARY_PATH
  Interest (*interest_in)(const std::string& name);
};

// The program comes first; `program` must be its real path. Empty if it is not an ELF file that we can read. It may
// block.
std::vector<LoadedFile> find_loaded_files(const std::string& program, const LibrarySearch& search);

// Whether it lies where the distribution puts its libraries and programs.
bool is_system_file(std::string_view path);

// Empty for all but a regular file.
Fd open_regular_file(const std::string& path, int directory);

}  // namespace mpid

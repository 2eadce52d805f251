// What the loader would read in an ELF file. Each function depends on the file's bytes alone, and takes any bytes.
// It reads through libelf and maps nothing, so a file that shrinks meanwhile is an error like any other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

// A file that is past one of these gets an error.
inline constexpr std::size_t max_elf_headers = 65536;  // of sections, and of segments
inline constexpr std::size_t max_elf_table_bytes = std::size_t{256}
                                                   << 20;  // of symbols, names, relocations or constants
inline constexpr std::size_t max_elf_needed = 1024;
inline constexpr std::size_t max_elf_text_bytes = 64 << 10;  // a search path, or the name of a needed library
inline constexpr std::size_t max_elf_symbols = 65536;        // those that are selected
inline constexpr std::size_t max_elf_symbol_bytes = 1024;    // a longer name is never selected

struct ElfDependencies {
  std::uint32_t architecture = 0;  // equal for files that can be in one process
  std::vector<std::string> needed;
  std::optional<std::string> rpath;  // absent if there is a runpath, which overrules it
  std::optional<std::string> runpath;
  std::uint64_t thread_local_bytes = 0;  // with room to align them; at most 4 GiB
};

Result<ElfDependencies> read_elf_dependencies(int file);

struct ElfSymbols {
  std::vector<std::string> imported;  // what must be found elsewhere: not weak ones, but those that are copied in
  std::vector<std::string> defined;
};

using SymbolFilter = bool (*)(std::string_view name);

enum class SymbolTable : std::uint8_t {
  dynamic,
  fullest,  // the linker's own, unless the file is stripped
};

Result<ElfSymbols> read_elf_symbols(int file, SymbolTable table, SymbolFilter selects);

// The name of the first section that is selected, or nothing.
Result<std::string> find_elf_section(int file, SymbolFilter selects);

// The first of `texts` that occurs in the section of read-only data, or nothing.
Result<std::string> find_elf_constant(int file, std::span<const std::string_view> texts);

}  // namespace mpid

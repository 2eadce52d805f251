// A user's program and its libraries, and the loader's cache.
#include "mpid/base/file.hpp"
#include "mpid/supervisor/node/elf/elf_file.hpp"
#include "mpid/supervisor/node/elf/loader_cache.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {

std::vector<std::string> examples() {
  const Result<std::string> program = read_file("/bin/true", 1 << 20);
  const Result<std::string> cache = read_file(loader_cache_path, max_loader_cache_bytes);
  expect(accepted(program), "a program to start from");
  return {*program, cache ? *cache : ""};
}

void try_input(std::string_view input) {
  const Fd file = file_with(input);
  if (const Result<ElfDependencies> found = read_elf_dependencies(file.get()); accepted(found)) {
    expect(found->needed.size() <= max_elf_needed, "a limit on libraries");
  }
  for (const SymbolTable table : {SymbolTable::dynamic, SymbolTable::fullest}) {
    accepted(read_elf_symbols(file.get(), table, [](std::string_view /*name*/) { return true; }));
  }
  accepted(find_elf_section(file.get(), [](std::string_view name) { return name == ".bss"; }));
  const std::string_view texts[] = {"libcuda.so"};
  accepted(find_elf_constant(file.get(), texts));
  expect(look_up_in_loader_cache(input, "libc.so.6").size() <= max_cached_paths, "a limit on paths");
}

}  // namespace mpid

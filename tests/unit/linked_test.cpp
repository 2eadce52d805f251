// Reading ELF files and the loader's cache, and the texts of PMI-1.
#include <sys/mman.h>

#include <algorithm>
#include <random>

#include "libmpi/bootstrap/pmi.hpp"
#include "mpid/base/file.hpp"
#include "mpid/supervisor/node/elf/loaded_files.hpp"
#include "mpid/supervisor/node/elf/loader_cache.hpp"
#include "mpid/supervisor/node/pmi/pmi_text.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {

using namespace bootstrap;

namespace {

Fd file_with(std::string_view bytes) {
  Fd file{::memfd_create("test", MFD_CLOEXEC)};
  REQUIRE(::write(file.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()));
  return file;
}

std::string content_of(const std::string& path) {
  const Result<std::string> bytes = read_file(path, max_loader_cache_bytes);
  REQUIRE(bytes);
  return *bytes;
}

bool has(const std::vector<std::string>& names, const char* name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool any_symbol(std::string_view /*name*/) { return true; }

}  // namespace

TEST_CASE("a program's libraries are found, with what it imports from them") {
  const auto everything = [](const std::string&) { return LibrarySearch::Interest::with_its_libraries; };
  const std::vector<LoadedFile> files =
      find_loaded_files("/bin/sh", {.directory = AT_FDCWD, .interest_in = everything});
  const auto libc = std::find_if(files.begin(), files.end(), [](const auto& file) { return file.name == "libc.so.6"; });
  REQUIRE(libc != files.end());
  CHECK(libc->elf.thread_local_bytes > 0);
  const auto symbols_of = [](const LoadedFile& file) {
    const Result<ElfSymbols> symbols =
        read_elf_symbols(open_regular_file(file.path, AT_FDCWD).get(), SymbolTable::dynamic, any_symbol);
    REQUIRE(symbols);
    return *symbols;
  };
  CHECK(has(symbols_of(files[0]).imported, "execve"));
  CHECK_FALSE(has(symbols_of(files[0]).imported, "__gmon_start__"));  // a weak one
  CHECK(has(symbols_of(*libc).defined, "execve"));
}

TEST_CASE("what is not an ELF file is an error") {
  for (const std::string_view bytes : {"", "#!/bin/sh\n", "\177ELF", "!<arch>\n"}) {
    CHECK_FALSE(read_elf_dependencies(file_with(bytes).get()));
    CHECK_FALSE(read_elf_symbols(file_with(bytes).get(), SymbolTable::fullest, any_symbol));
  }
}

TEST_CASE("a damaged ELF file is read within the limits, or refused") {
  const std::string whole = content_of("/bin/true");
  std::mt19937 random{1};
  int refused = 0;
  constexpr int rounds = 500;
  for (int round = 0; round < rounds; ++round) {
    std::string bytes = whole;
    for (int change = 0; change < 40; ++change) {  // the headers are at both ends
      const std::size_t distance = random() % 2048;
      bytes[random() % 2 == 0 ? distance : bytes.size() - 1 - distance] = static_cast<char>(random());
    }
    const Fd file = file_with(bytes);
    const Result<ElfDependencies> dependencies = read_elf_dependencies(file.get());
    const Result<ElfSymbols> symbols = read_elf_symbols(file.get(), SymbolTable::fullest, any_symbol);
    REQUIRE((!dependencies || dependencies->needed.size() <= max_elf_needed));
    refused += !dependencies || !symbols ? 1 : 0;
  }
  CHECK(refused > 0);
  CHECK(refused < rounds);
}

TEST_CASE("the loader's cache gives a library's path, and nothing when it is cut short") {
  const std::string cache = content_of(loader_cache_path);
  const std::vector<std::string> paths = look_up_in_loader_cache(cache, "libc.so.6");
  REQUIRE_FALSE(paths.empty());
  CHECK(::access(paths[0].c_str(), R_OK) == 0);
  CHECK(look_up_in_loader_cache(cache, "libc.so").empty());
  for (std::size_t size = 0; size < 200; ++size)
    CHECK(look_up_in_loader_cache(cache.substr(0, size), "libc.so.6").empty());
}

TEST_CASE("a PMI value runs to the end of its line, and hides what looks like a field") {
  const std::string_view line = "cmd=put  key=k value=a key=b rc=1";
  CHECK(pmi_field(line, "key") == "k");
  CHECK(pmi_field(line, "value") == "a key=b rc=1");
  CHECK_FALSE(pmi_field(line, "rc"));
  CHECK_FALSE(pmi_field(line, "ke"));
}

TEST_CASE("a client reads every layout back from PMI's process mapping") {
  std::mt19937 random{GENERATE(range(0U, 30U))};
  std::vector<std::uint32_t> nodes(1 + (random() % 60));
  std::generate(nodes.begin(), nodes.end(), [&] { return random() % 3; });
  const std::optional<std::string> mapping = pmi_process_mapping(nodes);
  REQUIRE(mapping);
  CHECK(nodes_in_mapping(*mapping, nodes.size()) == nodes);
}

TEST_CASE("ranks that are dealt round the nodes have a short mapping, and a long one is withheld") {
  std::vector<std::uint32_t> nodes(100'001);
  for (std::size_t rank = 0; rank < nodes.size(); ++rank) nodes[rank] = rank % 1000;
  CHECK(pmi_process_mapping(nodes) == "(vector,(0,1000,1))");
  std::shuffle(nodes.begin(), nodes.end(), std::mt19937{1});
  CHECK_FALSE(pmi_process_mapping(nodes));
}

}  // namespace mpid

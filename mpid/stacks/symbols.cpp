#include "mpid/stacks/symbols.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace mpid {
namespace {

constexpr std::size_t max_name_bytes = 160;

std::string without_folder(const char* path) {
  const std::string_view whole = path != nullptr ? path : "";
  return std::string{whole.substr(whole.rfind('/') + 1, max_name_bytes)};
}

std::string function_name(const char* symbol) {
  if (symbol == nullptr) return {};
  std::string name{symbol, std::strcspn(symbol, "@")};  // without its version
  if (name.starts_with("_Z")) {
    const std::unique_ptr<char, decltype(&std::free)> plain{
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free};
    if (plain) name = plain.get();
  }
  return name.substr(name.starts_with("PMPI_") ? 1 : 0, max_name_bytes);
}

}  // namespace

// A sanitizer's runtime stands in for the C library's functions.
bool Location::is_in_system() const {
  return std::ranges::any_of(std::array{"libc.so", "[vdso", "libasan.so", "libtsan.so"},
                             [&](const char* name) { return library.starts_with(name); });
}

Image new_image() {
  static constexpr Dwfl_Callbacks callbacks{.find_elf = ::dwfl_linux_proc_find_elf,
                                            .find_debuginfo = ::dwfl_standard_find_debuginfo};
  return {::dwfl_begin(&callbacks), ::dwfl_end};
}

std::string Location::text() const {
  const std::string& where = line.empty() ? library : line;
  if (function.empty()) return where.empty() ? "?" : where;
  return fmt::format("{} ({})", function, where);
}

Location locate(Dwfl* image, Dwarf_Addr address) {
  Dwfl_Module* module = ::dwfl_addrmodule(image, address);
  if (module == nullptr) return {};
  Location location{.library = without_folder(
                        ::dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr)),
                    .function = function_name(::dwfl_module_addrname(module, address))};
  if (location.is_in_system()) return location;  // line numbers there are of no use, and are slow to read
  int number = 0;
  if (const char* file =
          ::dwfl_lineinfo(::dwfl_module_getsrc(module, address), nullptr, &number, nullptr, nullptr, nullptr)) {
    location.line = fmt::format("{}:{}", without_folder(file), number);
  }
  return location;
}

std::string CallSiteFinder::find(const protocol::Lookup::Callers& callers) {
  std::string innermost;
  for (const protocol::Lookup::Address& caller : callers.addresses()) {
    if (!caller.name().empty()) return caller.name();
    Location location{.library = without_folder(caller.file().c_str())};
    if (location.is_in_system()) continue;
    if (Location found = locate(image_of(caller.file()), caller.address()); !found.library.empty()) location = found;
    if (!location.line.empty()) return location.text();
    if (innermost.empty()) innermost = location.text();
  }
  return innermost;
}

Dwfl* CallSiteFinder::image_of(const std::string& file) {
  const auto [entry, is_new] = images_.try_emplace(file, new_image());
  Dwfl* image = entry->second.get();
  if (is_new) {
    ::dwfl_report_elf(image, file.c_str(), file.c_str(), -1, 0, /*add_p_vaddr=*/true);
    ::dwfl_report_end(image, nullptr, nullptr);
  }
  return image;
}

}  // namespace mpid

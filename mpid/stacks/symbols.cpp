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

Location describe(Dwfl_Module* module, Dwarf_Addr address, const char* symbol) {
  Location location{.library = without_folder(
                        ::dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr)),
                    .function = function_name(symbol)};
  if (location.is_in_system()) return location;  // line numbers there are of no use, and are slow to read
  int number = 0;
  if (const char* file =
          ::dwfl_lineinfo(::dwfl_module_getsrc(module, address), nullptr, &number, nullptr, nullptr, nullptr)) {
    location.line = fmt::format("{}:{}", without_folder(file), number);
  }
  return location;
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
  return module == nullptr ? Location{} : describe(module, address, ::dwfl_module_addrname(module, address));
}

std::string CallSiteFinder::find(const protocol::Lookup::Callers& callers) {
  std::string innermost;
  for (const protocol::Lookup::Address& caller : callers.addresses()) {
    if (!caller.name().empty()) return caller.name();
    Location location{.library = without_folder(caller.file().c_str())};
    if (location.is_in_system()) continue;
    const File& file = files_.try_emplace(caller.file(), caller.file()).first->second;
    if (Location found = file.locate(caller.address()); !found.library.empty()) location = found;
    if (!location.line.empty()) return location.text();
    if (innermost.empty()) innermost = location.text();
  }
  return innermost;
}

CallSiteFinder::File::File(const std::string& path) : image_(new_image()) {
  Dwfl_Module* module = ::dwfl_report_elf(image_.get(), path.c_str(), path.c_str(), -1, 0, /*add_p_vaddr=*/true);
  ::dwfl_report_end(image_.get(), nullptr, nullptr);
  for (int index = ::dwfl_module_getsymtab(module) - 1; index > 0; --index) {
    GElf_Sym symbol{};
    Dwarf_Addr first = 0;
    const char* name = ::dwfl_module_getsym_info(module, index, &symbol, &first, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
      functions_.push_back({.first = first, .end = first + symbol.st_size, .name = name});
  }
  std::ranges::stable_sort(functions_, {}, &Function::end);
}

Location CallSiteFinder::File::locate(Dwarf_Addr address) const {
  Dwfl_Module* module = ::dwfl_addrmodule(image_.get(), address);
  if (module == nullptr) return {};
  const auto function = std::ranges::upper_bound(functions_, address, {}, &Function::end);
  return describe(module, address,
                  function != functions_.end() && function->first <= address ? function->name : nullptr);
}

}  // namespace mpid

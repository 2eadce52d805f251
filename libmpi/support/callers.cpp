#include "libmpi/support/callers.hpp"

#include <fmt/core.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <climits>
#include <span>
#include <string>
#include <string_view>

#include "libmpi/support/python.hpp"

namespace mpid::inline support {
namespace {

constexpr std::size_t max_callers = 6;

std::string own_executable() {
  char path[PATH_MAX];
  const ssize_t length = ::readlink("/proc/self/exe", path, sizeof path);
  return {path, length > 0 ? static_cast<std::size_t>(length) : 0};
}

// The loader may keep a relative path for a library, and mpid-stacks has another working directory.
std::string path_of(const char* name) {
  if (name[0] == '\0') return own_executable();
  return name[0] == '/' ? name : fmt::format("/proc/{}/cwd/{}", ::getpid(), name);
}

int look_in_module(dl_phdr_info* module, std::size_t /*bytes*/, void* sought) {
  auto& code = *static_cast<wire::CodeAddress*>(sought);
  for (const auto& part : std::span{module->dlpi_phdr, module->dlpi_phnum}) {
    if (part.p_type != PT_LOAD || code.address - module->dlpi_addr - part.p_vaddr >= part.p_memsz) continue;
    code = {path_of(module->dlpi_name), code.address - module->dlpi_addr};
    return 1;
  }
  return 0;
}

_Unwind_Reason_Code add_caller(_Unwind_Context* frame, void* list) {
  auto& callers = *static_cast<std::vector<wire::CodeAddress>*>(list);
  wire::CodeAddress call = locate_code(_Unwind_GetIP(frame) - 1);  // the return address may belong to the next line
  if (!call.file.empty() && !is_part_of_mpi(call)) callers.push_back(std::move(call));
  return callers.size() < max_callers ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

wire::CodeAddress locate_code(std::uintptr_t address) {
  wire::CodeAddress code{.address = address};
  ::dl_iterate_phdr(look_in_module, &code);
  return code;
}

bool is_part_of_mpi(const wire::CodeAddress& code) {
  return std::string_view{code.file}.substr(code.file.rfind('/') + 1).starts_with("libmpi");
}

bool is_in_mpi4py(const wire::CodeAddress& code) { return code.file.find("/mpi4py/MPI.") != std::string::npos; }

std::vector<wire::CodeAddress> find_callers(bool may_ask_python) {
  std::vector<wire::CodeAddress> callers;
  _Unwind_Backtrace(add_caller, &callers);
  if (!may_ask_python || callers.empty() || !is_in_mpi4py(callers[0])) return callers;
  if (std::string line = current_python_line(); !line.empty()) return {{.name = std::move(line)}};
  return callers;
}

}  // namespace mpid::inline support

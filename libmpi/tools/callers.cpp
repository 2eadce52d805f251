#include "libmpi/tools/callers.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <climits>
#include <string>
#include <string_view>

namespace mpid::tools {
namespace {

constexpr std::size_t max_callers = 6;

bool is_part_of_mpi(std::string_view path) { return path.substr(path.rfind('/') + 1).starts_with("libmpi"); }

std::string own_executable() {
  char path[PATH_MAX];
  const ssize_t length = ::readlink("/proc/self/exe", path, sizeof path);
  return {path, length > 0 ? static_cast<std::size_t>(length) : 0};
}

// The loader may keep a relative path for a library, and mpid-stacks has another working directory.
std::string path_of(const link_map& module) {
  if (module.l_name[0] == '\0') return own_executable();
  return module.l_name[0] == '/' ? module.l_name : fmt::format("/proc/{}/cwd/{}", ::getpid(), module.l_name);
}

_Unwind_Reason_Code add_caller(_Unwind_Context* frame, void* list) {
  auto& callers = *static_cast<std::vector<wire::CodeAddress>*>(list);
  const std::uintptr_t call = _Unwind_GetIP(frame) - 1;  // the return address may belong to the next line
  Dl_info symbol{};
  void* extra = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (::dladdr1(reinterpret_cast<void*>(call), &symbol, &extra, RTLD_DL_LINKMAP) == 0) return _URC_NO_REASON;
  const link_map& module = *static_cast<const link_map*>(extra);
  if (!is_part_of_mpi(module.l_name)) callers.push_back({path_of(module), call - module.l_addr});
  return callers.size() < max_callers ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

std::vector<wire::CodeAddress> find_callers() {
  std::vector<wire::CodeAddress> callers;
  _Unwind_Backtrace(add_caller, &callers);
  return callers;
}

}  // namespace mpid::tools

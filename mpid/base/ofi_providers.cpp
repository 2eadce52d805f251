#include "mpid/base/ofi_providers.hpp"

#include <algorithm>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

std::vector<std::string> names_in(const std::string& folder) {
  Result<std::vector<std::string>> names = list_folder(folder);
  return names ? std::move(*names) : std::vector<std::string>{};
}

// udev renames these devices, so only the driver tells their kind.
bool has_rdma_driver(const std::string& driver) {
  return std::ranges::any_of(names_in("/sys/class/infiniband"), [&](const std::string& device) {
    const Result<std::string> facts = read_file("/sys/class/infiniband/" + device + "/device/uevent", 64 << 10);
    return facts && std::ranges::count(split(*facts, "\n"), "DRIVER=" + driver) > 0;
  });
}

}  // namespace

std::vector<std::string> wanted_ofi_providers(const std::string& setting) {
  if (!setting.empty()) return {setting};
  if (!names_in("/sys/class/cxi").empty()) return {"cxi"};
  if (has_rdma_driver("efa")) return {"efa"};
  if (has_rdma_driver("hfi1")) return {"opx", "psm2"};
  return {};
}

}  // namespace mpid

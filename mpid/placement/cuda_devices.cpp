#include "mpid/placement/cuda_devices.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/placement/gpus.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_information_bytes = 1 << 16;

std::vector<std::string> names_in(const std::string& folder) {
  Result<std::vector<std::string>> names = list_folder(folder);
  return names ? std::move(*names) : std::vector<std::string>{};
}

// The minor numbers of those /dev/nvidiaN that we may use. Opening one would start its GPU, which can take seconds.
std::vector<std::string> open_minors(const std::string& root) {
  constexpr std::string_view prefix = "nvidia";
  std::vector<std::string> minors;
  for (const std::string& name : names_in(root + "/dev")) {
    if (!name.starts_with(prefix) || !parse_number(name.substr(prefix.size()), 0, max_node_gpus)) continue;
    if (::access(fmt::format("{}/dev/{}", root, name).c_str(), R_OK | W_OK) == 0)
      minors.push_back(name.substr(prefix.size()));
  }
  return minors;
}

// The first CUDA program after a boot may be the one that has the driver loaded, and its files made.
bool files_are_yet_to_come(const std::string& root) {
  return ::access((root + "/dev/nvidiactl").c_str(), F_OK) < 0 &&
         ::access((root + "/usr/bin/nvidia-modprobe").c_str(), X_OK) == 0;
}

// Of lines such as "Device Minor: \t 3".
std::string field_of(std::string_view information, std::string_view label) {
  for (const std::string_view line : split(information, "\n")) {
    if (line.starts_with(label)) return std::string{trimmed(line.substr(label.size()))};
  }
  return {};
}

// The driver has question marks for a GPU that it has not yet started.
bool has_uuid(const Gpu& gpu) { return gpu.name.starts_with("GPU-") && gpu.name.find('?') == std::string::npos; }

}  // namespace

std::vector<Gpu> numbered(std::vector<Gpu> gpus) {
  for (std::size_t number = 0; number < gpus.size(); ++number) {
    gpus[number].name = std::to_string(number);
    gpus[number].is_named_in_bus_order = true;
  }
  return gpus;
}

std::vector<Gpu> usable_gpus(std::span<const Gpu> on_bus, const std::string& root) {
  const std::vector<std::string> minors = open_minors(root);
  const bool are_all_open = files_are_yet_to_come(root);
  const std::string folder = root + "/proc/driver/nvidia/gpus";
  std::vector<std::string> addresses = names_in(folder);
  if (addresses.empty()) {
    // Nothing then tells which file is which GPU.
    if (are_all_open || minors.size() == on_bus.size()) return numbered({on_bus.begin(), on_bus.end()});
    return numbered(std::vector<Gpu>(minors.size()));
  }
  std::ranges::sort(addresses);
  std::vector<Gpu> gpus;
  for (const std::string& address : addresses) {
    const Result<std::string> text =
        read_file(fmt::format("{}/{}/information", folder, address), max_information_bytes);
    if (!text || field_of(*text, "GPU Excluded:") == "Yes") continue;
    if (!are_all_open && std::ranges::count(minors, field_of(*text, "Device Minor:")) == 0) continue;
    const auto known = std::ranges::find(on_bus, lowercase(address), &Gpu::address);
    gpus.push_back(known != on_bus.end() ? *known : Gpu{.address = lowercase(address)});
    gpus.back().name = field_of(*text, "GPU UUID:");
  }
  if (std::ranges::all_of(gpus, has_uuid)) return gpus;
  return numbered(std::move(gpus));
}

// As for CUDA, the list ends at the first entry that names no device. Slurm counts along the bus, and knows its devices
// even if we cannot find them.
Result<std::vector<Gpu>> gpus_in_list(std::span<const Gpu> usable, std::string_view list, ListAuthor author) {
  std::vector<Gpu> gpus;
  for (const std::string_view entry : split(list, ", ")) {
    const Result<std::uint64_t> number = parse_number(entry, 0, max_node_gpus);
    const auto is_meant = [&](const Gpu& gpu) { return has_uuid(gpu) && gpu.name.starts_with(entry); };
    const std::size_t place = number ? *number : std::ranges::find_if(usable, is_meant) - usable.begin();
    const bool may_be_unknown =
        number ? author == ListAuthor::slurm
               : entry.starts_with("MIG-") || (entry.starts_with("GPU-") && std::ranges::none_of(usable, has_uuid));
    if (place >= usable.size() && !may_be_unknown) break;
    Gpu gpu = place < usable.size() ? usable[place] : Gpu{};
    gpu.name = entry;
    gpu.is_named_in_bus_order = number && author == ListAuthor::slurm;
    if (std::ranges::any_of(gpus, [&](const Gpu& other) { return gpu_identity(other) == gpu_identity(gpu); })) break;
    if (gpus.size() == max_node_gpus)
      return make_error("{} has more than {} GPUs", visible_gpus_variable, max_node_gpus);
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

Result<std::vector<Gpu>> own_gpus(std::uint32_t per_rank, ListAuthor author) {
  if (per_rank == 0) return std::vector<Gpu>{};
  const char* list = std::getenv(visible_gpus_variable);
  if (list == nullptr && author == ListAuthor::slurm)
    return too_few_gpus(per_rank, fmt::format("Slurm has set no {} on this node", visible_gpus_variable));
  Result<std::vector<Gpu>> gpus = discover_gpus();
  if (gpus && list != nullptr) gpus = gpus_in_list(*gpus, list, author);
  if (!gpus || gpus->size() >= per_rank) return gpus;
  if (list == nullptr) return too_few_gpus(per_rank, fmt::format("this machine offers {}", gpus->size()));
  return too_few_gpus(per_rank, fmt::format("{}={} leaves {}", visible_gpus_variable, in_quotes(list), gpus->size()));
}

}  // namespace mpid

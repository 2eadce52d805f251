#include "mpid/placement/topology.hpp"

#include <hwloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "mpid/base/file.hpp"
#include "mpid/base/shared_library.hpp"
#include "mpid/base/text.hpp"
#include "mpid/placement/cuda_devices.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_cpus = 8192;  // the most that Linux can be built for
constexpr std::size_t max_description_bytes = std::size_t{16} << 20;

struct Hwloc {
  SharedLibrary library{"libhwloc.so.15"};
  MPID_IMPORT(hwloc_topology_init);
  MPID_IMPORT(hwloc_topology_set_components);
  MPID_IMPORT(hwloc_topology_set_all_types_filter);
  MPID_IMPORT(hwloc_topology_set_type_filter);
  MPID_IMPORT(hwloc_topology_set_xmlbuffer);
  MPID_IMPORT(hwloc_topology_set_synthetic);
  MPID_IMPORT(hwloc_topology_set_flags);
  MPID_IMPORT(hwloc_topology_load);
  MPID_IMPORT(hwloc_topology_is_thissystem);
  MPID_IMPORT(hwloc_topology_destroy);
  MPID_IMPORT(hwloc_get_type_depth);
  MPID_IMPORT(hwloc_get_obj_by_depth);
  MPID_IMPORT(hwloc_bitmap_first);
  MPID_IMPORT(hwloc_bitmap_next);
};

// hwloc's plug-ins take longer to load than all else, and it lists PCI devices without them. Only the environment turns
// them off, and the ranks must get that unchanged.
class WithoutPlugins {
 public:
  WithoutPlugins() {
    if (const char* value = std::getenv(variable)) before_ = value;
    ::setenv(variable, "", 1);
  }
  ~WithoutPlugins() { before_ ? ::setenv(variable, before_->c_str(), 1) : ::unsetenv(variable); }

 private:
  static constexpr const char* variable = "HWLOC_PLUGINS_PATH";
  std::optional<std::string> before_;
};

Core core_of(const Hwloc& hwloc, hwloc_obj_t object, std::uint32_t index) {
  using protocol::Domain;
  Core core;
  std::optional<std::uint32_t> third_cache;
  core.within[Domain::NUMA] = static_cast<std::uint32_t>(hwloc.hwloc_bitmap_first(object->nodeset));
  core.within[Domain::L2] = core.within[Domain::L1] = index;
  for (; object != nullptr; object = object->parent) {
    if (object->type == HWLOC_OBJ_PACKAGE) core.within[Domain::PACKAGE] = object->logical_index;
    if (object->type == HWLOC_OBJ_L3CACHE) third_cache = object->logical_index;
    if (object->type == HWLOC_OBJ_L2CACHE) core.within[Domain::L2] = object->logical_index;
    if (object->type == HWLOC_OBJ_L1CACHE) core.within[Domain::L1] = object->logical_index;
  }
  core.within[Domain::L3] = third_cache.value_or(core.within[Domain::PACKAGE]);
  return core;
}

// `allowed` is sorted, and empty for all.
std::vector<Core> cores_in(const Hwloc& hwloc, hwloc_topology_t topology, const CpuList& allowed) {
  std::vector<Core> cores;
  hwloc_obj_t previous = nullptr;
  const int depth = hwloc.hwloc_get_type_depth(topology, HWLOC_OBJ_PU);
  for (hwloc_obj_t thread = hwloc.hwloc_get_obj_by_depth(topology, depth, 0); thread; thread = thread->next_cousin) {
    if (!allowed.empty() && !std::ranges::binary_search(allowed, thread->os_index)) continue;
    hwloc_obj_t core = thread->parent->type == HWLOC_OBJ_CORE ? thread->parent : thread;
    if (core != previous) cores.push_back(core_of(hwloc, core, static_cast<std::uint32_t>(cores.size())));
    cores.back().cpus.push_back(thread->os_index);
    previous = core;
  }
  return cores;
}

CpuList cpus_of(const Hwloc& hwloc, hwloc_obj_t object) {
  CpuList cpus;
  for (int cpu = hwloc.hwloc_bitmap_first(object->cpuset); cpu >= 0 && cpus.size() < max_cpus;
       cpu = hwloc.hwloc_bitmap_next(object->cpuset, cpu))
    cpus.push_back(static_cast<std::uint32_t>(cpu));
  return cpus;
}

// The class leaves out NVIDIA's switches and sound devices, and the vendor the displays of management controllers.
std::vector<Gpu> gpus_in(const Hwloc& hwloc, hwloc_topology_t topology) {
  constexpr unsigned nvidia = 0x10de;
  constexpr unsigned display_class = 0x03;
  std::vector<Gpu> gpus;
  for (hwloc_obj_t device = hwloc.hwloc_get_obj_by_depth(topology, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0);
       device != nullptr && gpus.size() <= max_node_gpus; device = device->next_cousin) {
    const auto& pci = device->attr->pcidev;
    if (pci.vendor_id != nvidia || pci.class_id >> 8 != display_class) continue;
    Gpu& gpu = gpus.emplace_back();
    gpu.address = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
    for (hwloc_obj_t above = device->parent; above != nullptr; above = above->parent) {
      if (above->cpuset != nullptr && gpu.cpus.empty()) gpu.cpus = cpus_of(hwloc, above);
      if (above->type == HWLOC_OBJ_PACKAGE) gpu.package_cpus = cpus_of(hwloc, above);
    }
    if (gpu.package_cpus.empty()) gpu.package_cpus = gpu.cpus;
  }
  std::ranges::sort(gpus, {}, &Gpu::address);
  return gpus;
}

using ChooseSource = std::function<int(const Hwloc&, hwloc_topology_t)>;
using Read = std::function<void(const Hwloc&, hwloc_topology_t)>;

// Loads only objects of the given types, besides packages and cores.
Result<void> load(const ChooseSource& choose_source, std::vector<hwloc_obj_type_t> types, const Read& read) {
  const WithoutPlugins without_plugins;
  static const Hwloc hwloc;
  if (Result<void> loaded = hwloc.library.status(); !loaded) return loaded.error().context("load hwloc");

  hwloc_topology_t topology = nullptr;
  if (hwloc.hwloc_topology_init(&topology) < 0) return errno_error("start hwloc");
  const std::unique_ptr<hwloc_topology, decltype(hwloc.hwloc_topology_destroy)> owner{topology,
                                                                                      hwloc.hwloc_topology_destroy};
  hwloc.hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  // The NUMA nodes within a socket hang from groups, for which this is the most that hwloc allows.
  hwloc.hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
  types.insert(types.end(), {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_CORE});
  for (const hwloc_obj_type_t type : types)
    hwloc.hwloc_topology_set_type_filter(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (choose_source(hwloc, topology) < 0 || hwloc.hwloc_topology_load(topology) < 0)
    return errno_error("hwloc cannot read the topology");
  read(hwloc, topology);
  return {};
}

Result<std::vector<Core>> load_cores(const ChooseSource& choose_source, Caches caches, const CpuList& allowed) {
  std::vector<hwloc_obj_type_t> types;
  if (caches == Caches::found) types = {HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE};
  std::vector<Core> cores;
  const auto read = [&](const Hwloc& hwloc, hwloc_topology_t topology) { cores = cores_in(hwloc, topology, allowed); };
  if (const Result<void> loaded = load(choose_source, types, read); !loaded) return loaded.error();
  if (cores.empty()) return make_error("hwloc knows none of the CPUs that this process may use");
  return cores;
}

Result<std::vector<Gpu>> load_gpus(const ChooseSource& choose_source) {
  // Without this flag, a GPU whose CPUs are outside our cpuset would seem to be near all others.
  const auto whole_machine = [&](const Hwloc& hwloc, hwloc_topology_t topology) {
    hwloc.hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    return choose_source(hwloc, topology);
  };
  std::vector<Gpu> gpus;
  const auto read = [&](const Hwloc& hwloc, hwloc_topology_t topology) {
    gpus = gpus_in(hwloc, topology);
    gpus = hwloc.hwloc_topology_is_thissystem(topology) != 0 ? usable_gpus(gpus) : numbered(gpus);
  };
  if (const Result<void> loaded = load(whole_machine, {HWLOC_OBJ_PCI_DEVICE}, read); !loaded) return loaded.error();
  if (gpus.size() > max_node_gpus) return make_error("a machine has at most {} GPUs", max_node_gpus);
  return gpus;
}

// The x86 component moves the process to every CPU in turn, and adds nothing that we use.
int this_machine(const Hwloc& hwloc, hwloc_topology_t topology) {
  hwloc.hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  return 0;
}

// hwloc would build a machine of any size.
bool is_too_large(std::string_view synthetic) {
  double threads = 1;
  for (const std::string_view level : split(synthetic, " \t\n")) {
    const std::string count{level.substr(level.find(':') + 1)};
    threads *= std::max(std::strtod(count.c_str(), nullptr), 1.0);
  }
  return threads > max_cpus;
}

Result<ChooseSource> described_by(const std::string& description) {
  const bool is_file = description.find(':') == std::string::npos || ::access(description.c_str(), F_OK) == 0;
  const Result<std::string> read = is_file ? read_file(description, max_description_bytes) : description;
  if (!read) return read.error();
  const bool is_xml = read->find('<') != std::string::npos;
  if (!is_xml && is_too_large(*read)) return make_error("a machine has at most {} hardware threads", max_cpus);
  return ChooseSource{[is_xml, text = *read](const Hwloc& hwloc, hwloc_topology_t topology) {
    return is_xml ? hwloc.hwloc_topology_set_xmlbuffer(topology, text.c_str(), static_cast<int>(text.size() + 1))
                  : hwloc.hwloc_topology_set_synthetic(topology, std::string{trimmed(text)}.c_str());
  }};
}

}  // namespace

Shape shape_of(const std::vector<Core>& cores) {
  Shape shape{};
  const Core* previous = nullptr;
  for (const Core& core : cores) {
    if (core.cpus.empty()) continue;
    for (std::size_t level = 0; level < core.within.size(); ++level)
      shape[level] += previous == nullptr || previous->within[level] != core.within[level] ? 1 : 0;
    ++shape[protocol::Domain::CORE];
    shape[protocol::Domain::THREAD] += static_cast<std::uint32_t>(core.cpus.size());
    previous = &core;
  }
  return shape;
}

Result<std::vector<Core>> discover_cores(Caches caches) { return load_cores(this_machine, caches, allowed_cpus()); }

Result<std::vector<Core>> read_cores(const std::string& description) {
  const Result<ChooseSource> source = described_by(description);
  if (!source) return source.error();
  Result<std::vector<Core>> cores = load_cores(*source, Caches::found, {});
  if (!cores) return cores.error().context("{}", in_quotes(description));
  return cores;
}

Result<std::vector<Gpu>> discover_gpus() { return load_gpus(this_machine); }

Result<std::vector<Gpu>> read_gpus(const std::string& description) {
  const Result<ChooseSource> source = described_by(description);
  if (!source) return source.error();
  return load_gpus(*source);
}

CpuList allowed_cpus() {
  cpu_set_t sets[max_cpus / CPU_SETSIZE]{};
  if (::sched_getaffinity(0, sizeof sets, sets) < 0) return {0};
  CpuList cpus;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof sets, sets));
  for (std::uint32_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets)) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace mpid

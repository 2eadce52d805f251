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
  MPID_IMPORT(hwloc_topology_load);
  MPID_IMPORT(hwloc_topology_destroy);
  MPID_IMPORT(hwloc_get_type_depth);
  MPID_IMPORT(hwloc_get_obj_by_depth);
  MPID_IMPORT(hwloc_bitmap_first);
};

// hwloc's plug-ins find devices, which we do not need, and take longer to load than all else. Only the environment
// turns them off, and the ranks must get that unchanged.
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

using ChooseSource = std::function<int(const Hwloc&, hwloc_topology_t)>;

Result<std::vector<Core>> load_cores(const ChooseSource& choose_source, Caches caches, const CpuList& allowed) {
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
  std::vector types{HWLOC_OBJ_PACKAGE, HWLOC_OBJ_CORE};
  if (caches == Caches::found) types.insert(types.end(), {HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE});
  for (const hwloc_obj_type_t type : types)
    hwloc.hwloc_topology_set_type_filter(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (choose_source(hwloc, topology) < 0 || hwloc.hwloc_topology_load(topology) < 0)
    return errno_error("hwloc cannot read the topology");

  std::vector<Core> cores = cores_in(hwloc, topology, allowed);
  if (cores.empty()) return make_error("hwloc knows none of the CPUs that this process may use");
  return cores;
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

// The x86 component moves the process to every CPU in turn, and adds nothing that we use.
Result<std::vector<Core>> discover_cores(Caches caches) {
  const auto this_machine = [](const Hwloc& hwloc, hwloc_topology_t topology) {
    hwloc.hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    return 0;
  };
  return load_cores(this_machine, caches, allowed_cpus());
}

Result<std::vector<Core>> read_cores(const std::string& description) {
  const bool is_file = description.find(':') == std::string::npos || ::access(description.c_str(), F_OK) == 0;
  const Result<std::string> text = is_file ? read_file(description, max_description_bytes) : description;
  if (!text) return text.error();
  const bool is_xml = text->find('<') != std::string::npos;
  if (!is_xml && is_too_large(*text)) return make_error("a machine has at most {} hardware threads", max_cpus);
  const auto described = [&](const Hwloc& hwloc, hwloc_topology_t topology) {
    return is_xml ? hwloc.hwloc_topology_set_xmlbuffer(topology, text->c_str(), static_cast<int>(text->size() + 1))
                  : hwloc.hwloc_topology_set_synthetic(topology, std::string{trimmed(*text)}.c_str());
  };
  Result<std::vector<Core>> cores = load_cores(described, Caches::found, {});
  if (!cores) return cores.error().context("{}", in_quotes(description));
  return cores;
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

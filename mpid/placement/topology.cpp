#include "mpid/placement/topology.hpp"

#include <hwloc.h>
#include <sched.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

#include "mpid/base/shared_library.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_cpus = 8192;  // the most that Linux can be built for

struct Hwloc {
  SharedLibrary library{"libhwloc.so.15"};
  MPID_IMPORT(hwloc_topology_init);
  MPID_IMPORT(hwloc_topology_set_components);
  MPID_IMPORT(hwloc_topology_set_all_types_filter);
  MPID_IMPORT(hwloc_topology_set_type_filter);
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

std::vector<Core> allowed_cores(const Hwloc& hwloc, hwloc_topology_t topology) {
  std::vector<bool> allowed(max_cpus);
  for (const std::uint32_t cpu : allowed_cpus()) allowed[cpu] = true;

  std::vector<Core> cores;
  hwloc_obj_t previous = nullptr;
  const int depth = hwloc.hwloc_get_type_depth(topology, HWLOC_OBJ_PU);
  for (hwloc_obj_t thread = hwloc.hwloc_get_obj_by_depth(topology, depth, 0); thread; thread = thread->next_cousin) {
    if (thread->os_index >= max_cpus || !allowed[thread->os_index]) continue;
    hwloc_obj_t core = thread->parent->type == HWLOC_OBJ_CORE ? thread->parent : thread;
    if (core != previous) {
      cores.push_back({.numa_node = static_cast<std::uint32_t>(hwloc.hwloc_bitmap_first(core->nodeset))});
    }
    cores.back().cpus.push_back(thread->os_index);
    previous = core;
  }
  return cores;
}

}  // namespace

Result<std::vector<Core>> discover_cores() {
  const WithoutPlugins without_plugins;
  static const Hwloc hwloc;
  if (Result<void> loaded = hwloc.library.status(); !loaded) return loaded.error().context("load hwloc");

  hwloc_topology_t topology = nullptr;
  if (hwloc.hwloc_topology_init(&topology) < 0) return errno_error("start hwloc");
  const std::unique_ptr<hwloc_topology, decltype(hwloc.hwloc_topology_destroy)> owner{topology,
                                                                                      hwloc.hwloc_topology_destroy};
  // The x86 component moves the process to every CPU in turn, and adds nothing that we use.
  hwloc.hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc.hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  for (const hwloc_obj_type_t type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_GROUP, HWLOC_OBJ_CORE}) {
    hwloc.hwloc_topology_set_type_filter(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  if (hwloc.hwloc_topology_load(topology) < 0) return errno_error("read the machine's topology");

  std::vector<Core> cores = allowed_cores(hwloc, topology);
  if (cores.empty()) return make_error("hwloc knows none of the CPUs that this process may use");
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

#include "libmpi/construct/hardware.hpp"

#include <sched.h>

#include <array>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/construct/communicators.hpp"
#include "libmpi/p2p/processes.hpp"
#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"

namespace mpid::construct {
namespace {

constexpr std::string_view provider = "hwloc://";
constexpr std::size_t max_cpus = 8192;
constexpr std::size_t max_list_bytes = 1 << 16;

using PartName = std::optional<std::string>;

PartName cpu_list(const std::string& cpu_folder, const char* file) {
  Result<std::string> list = read_file(cpu_folder + file, max_list_bytes);
  return list ? PartName{*list} : std::nullopt;
}

PartName numa_node(const std::string& cpu_folder) {
  const Result<std::vector<std::string>> names = list_folder(cpu_folder);
  if (!names) return std::nullopt;
  for (const std::string& name : *names) {
    if (name.starts_with("node")) return name;
  }
  return std::nullopt;
}

struct PartKind {
  const char* name;
  PartName (*part_of)(const std::string& cpu_folder);  // the same text for the CPUs of one part
};

// From large to small.
constexpr std::array<PartKind, 8> part_kinds = {{
    {"Machine", [](const std::string&) { return PartName{""}; }},
    {"Package", [](const std::string& cpu) { return cpu_list(cpu, "/topology/core_siblings_list"); }},
    {"NUMANode", numa_node},
    {"L3Cache", [](const std::string& cpu) { return cpu_list(cpu, "/cache/index3/shared_cpu_list"); }},
    {"L2Cache", [](const std::string& cpu) { return cpu_list(cpu, "/cache/index2/shared_cpu_list"); }},
    {"L1Cache", [](const std::string& cpu) { return cpu_list(cpu, "/cache/index0/shared_cpu_list"); }},
    {"Core", [](const std::string& cpu) { return cpu_list(cpu, "/topology/thread_siblings_list"); }},
    {"PU", [](const std::string& cpu) { return PartName{cpu}; }},
}};

// The one part that holds all the CPUs that we may use.
PartName enclosing_part(const PartKind& kind) {
  std::array<cpu_set_t, max_cpus / CPU_SETSIZE> allowed{};
  if (::sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) return std::nullopt;
  PartName enclosing;
  for (std::size_t cpu = 0; cpu < max_cpus; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof allowed, allowed.data())) continue;
    const PartName part = kind.part_of(fmt::format("/sys/devices/system/cpu/cpu{}", cpu));
    if (!part || (enclosing && part != enclosing)) return std::nullopt;
    enclosing = part;
  }
  return enclosing;
}

Ref<comm::Communicator> split_by(comm::Communicator& parent, const PartKind& kind, int key) {
  const PartName part = enclosing_part(kind);
  if (!part) return split(parent, std::nullopt, key);
  return split(parent, comm::mix_text(comm::mix_text(0, p2p::welcome().node_name), *part), key);
}

}  // namespace

Ref<attached::Info> hardware_resources() {
  Ref<attached::Info> resources = make_ref<attached::Info>();
  for (const PartKind& kind : part_kinds) {
    resources->set(fmt::format("{}{}", provider, kind.name), enclosing_part(kind) ? "true" : "false");
  }
  return resources;
}

Ref<comm::Communicator> split_by_hardware(comm::Communicator& parent, std::string_view kind, int key) {
  if (kind == "mpi_shared_memory") return split_by_shared_memory(parent, true, key);
  if (kind.starts_with(provider)) kind.remove_prefix(provider.size());
  for (const PartKind& known : part_kinds) {
    if (lowercase(kind) == lowercase(known.name)) return split_by(parent, known, key);
  }
  return split(parent, std::nullopt, key);
}

Ref<comm::Communicator> split_by_largest_hardware(comm::Communicator& parent, int key, attached::Info* hints) {
  // Processes that passed MPI_UNDEFINED take part only in this first split.
  const Ref<comm::Communicator> all = split(parent, 0, key);
  for (const PartKind& kind : part_kinds) {
    Ref<comm::Communicator> part = split_by(*all, kind, key);
    const bool divides = part && part->size() < all->size();
    if (coll::allreduce(*all, divides ? 1 : 0, coll::Combine::maximum) == 0) continue;
    if (part && hints != nullptr) hints->set("mpi_hw_resource_type", fmt::format("{}{}", provider, kind.name));
    return part;
  }
  return {};
}

}  // namespace mpid::construct

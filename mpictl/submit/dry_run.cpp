#include "mpictl/submit/dry_run.hpp"

#include <set>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpictl/submit/daemonless_job.hpp"
#include "mpictl/submit/slurm_job.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/placement/cuda_devices.hpp"
#include "mpid/placement/gpus.hpp"

namespace mpid {
namespace {

// The hosts that the job names need not exist.
Result<Layout> lay_out_on_imagined_nodes(protocol::Submit placement, const Configuration& configuration,
                                         const Shape& shape, const GpuChoice& gpus) {
  NodeSettings cluster = configuration.settings.node;
  if (cluster.nodes.empty()) cluster.nodes.push_back({.name = cluster.name, .address = machine_name()});
  Hosts named = placement.hosts();
  for (const protocol::Section& section : placement.sections()) named.MergeFrom(section.hosts());
  std::set<std::string> unknown;
  const HostResolver real{configuration.settings.node, configuration.groups};
  for (const HostEntry& host : entries_of(named)) {
    if (!host.name.starts_with('@') && !real.merged({&host, 1})) unknown.insert(host.name);
  }
  for (const std::string& name : unknown) cluster.nodes.push_back({.name = name, .address = name});

  const HostResolver resolver{cluster, configuration.groups};
  *placement.mutable_excluded() = known_hosts(placement.excluded(), resolver);
  if (named.empty() && placement.sections().empty()) {
    if (!placement.this_node_only() && placement.ranks() == 0 && placement.per_node() == 0) placement.set_ranks(1);
    placement.add_hosts()->set_name(cluster.name);
  }
  placement.set_this_node_only(true);
  if (const Result<void> resolved = resolve_request(placement, resolver); !resolved) return resolved.error();
  std::vector<NodeOffer> offers;
  for (const NodeEntry& node : cluster.nodes) {
    offers.push_back({.name = node.name,
                      .slots = shape[protocol::Domain::CORE],
                      .shape = shape,
                      .gpus = static_cast<std::uint32_t>(gpus.among.size())});
  }
  return lay_out(placement, offers_named_in(placement, offers), /*hosts_named=*/true);
}

Result<GpuChoice> find_gpus(const JobWords& words, std::uint32_t per_rank, Allocation& allocation) {
  if (per_rank == 0 || (!words.topology && allocation.nodes.empty())) return find_own_gpus(per_rank);
  if (const Result<void> counted = allocation.nodes.empty() ? Result<void>{} : count_gpus(allocation); !counted)
    return counted.error();
  Result<std::vector<Gpu>> gpus = words.topology ? read_gpus(*words.topology) : std::vector<Gpu>{};
  if (!gpus) return gpus.error().context("--topology");
  return GpuChoice{per_rank, std::move(*gpus)};
}

// Slurm tells a node's step which GPUs it has, so they are taken to be the first.
std::vector<Gpu> gpus_on(const std::string& name, const Allocation& allocation, std::vector<Gpu> gpus) {
  for (const Allocation::Node& node : allocation.nodes) {
    if (lowercase(node.name) != name) continue;
    gpus.resize(node.gpus);
    return numbered(std::move(gpus));
  }
  return gpus;
}

// Every node is taken to be like this machine, or like the one of --topology.
Result<protocol::RankMap> map_without_daemon(const JobWords& words, const protocol::Submit& placement) {
  const Result<Configuration> configuration = load_configuration();
  if (!configuration) return configuration.error();
  const Result<std::vector<Core>> cores = words.topology ? read_cores(*words.topology) : discover_cores();
  if (!cores) return words.topology ? cores.error().context("--topology") : cores.error();
  Result<Allocation> allocation = own_slurm_job() && !words.no_daemon ? read_allocation() : Allocation{};
  if (!allocation) return allocation.error();
  const Result<GpuChoice> gpus = find_gpus(words, placement.gpus_per_rank(), *allocation);
  if (!gpus) return gpus.error();
  const Result<Layout> layout =
      !allocation->nodes.empty() ? lay_out_in(*allocation, placement, *configuration, shape_of(*cores))
      : words.topology           ? lay_out_on_imagined_nodes(placement, *configuration, shape_of(*cores), *gpus)
                                 : lay_out_on_this_machine(placement, *configuration, *gpus);
  if (!layout) return layout.error();

  protocol::RankMap map;
  *map.mutable_node_of_rank() = layout->assignment.node_of_rank();
  const CoreLedger ledger{*cores};
  for (const protocol::JobNode& node : layout->nodes) {
    CoreRequest request{.ranks = node.ranks(),
                        .cores_per_rank = cores_of_task(allocation->cpus_per_task, layout->cores_per_rank,
                                                        ledger.core_count() / node.ranks()),
                        .binding = static_cast<Binding>(placement.binding()),
                        .dedicated = placement.dedicated(),
                        .pinning = layout->pinning};
    if (const Result<void> found = ledger.find_named_cpus(request, node.name()); !found)
      return found.error().context("node {}", node.name());
    protocol::RankMap::Node& mapped = *map.add_nodes() = ledger.preview(request);
    mapped.set_name(node.name());
    if (gpus->per_rank == 0) continue;
    const std::vector<Gpu> offered = gpus_on(node.name(), *allocation, gpus->among);
    *mapped.mutable_gpus() = GpuLedger{offered}.preview({.ranks = node.ranks(), .per_rank = gpus->per_rank}, mapped);
  }
  return map;
}

Result<protocol::RankMap> find_map(const JobWords& words, protocol::Submit placement) {
  const Result<Fd> daemon = words.topology || words.no_daemon || own_slurm_job() ? Fd{} : find_daemon();
  if (!daemon) return daemon.error();
  if (!*daemon) return map_without_daemon(words, placement);
  describe_caller(words, placement);
  placement.clear_array();
  placement.clear_after();
  protocol::Request question;
  *question.mutable_dry_run() = std::move(placement);
  const Result<protocol::Reply> reply = ask_daemon(*daemon, std::move(question));
  if (!reply) return reply.error();
  return reply->map();
}

Json gpus_as_json(const std::vector<protocol::GpuGrant::Gpu>& gpus) {
  Json list = Json::array();
  for (const protocol::GpuGrant::Gpu& gpu : gpus)
    list.push(
        Json::object().set("name", gpu.name()).set("address", gpu.address().empty() ? Json{} : Json{gpu.address()}));
  return list;
}

}  // namespace

Result<int> print_map(const JobWords& words, protocol::Submit placement) {
  const bool has_gpus = placement.gpus_per_rank() > 0;
  const Result<protocol::RankMap> map = find_map(words, std::move(placement));
  if (!map) return map.error();
  Table table{{"RANK", "NODE", "CPUS"}};
  if (has_gpus) table.back().insert(table.back().end(), {"GPUS", "ADDRESSES"});
  Json ranks = Json::array();
  std::vector<int> next(map->nodes_size());
  std::uint64_t rank = 0;
  for (const std::uint32_t number : map->node_of_rank()) {
    const protocol::RankMap::Node& node = map->nodes(static_cast<int>(number));
    const int local_rank = next[number]++;
    const auto& cpus = node.cpus_of_rank(node.is_bound() ? local_rank : 0).cpus();
    const std::vector<protocol::GpuGrant::Gpu> gpus = gpus_of_rank(node.gpus(), local_rank);
    if (words.json) {
      Json numbers = Json::array();
      for (const std::uint32_t cpu : cpus) numbers.push(Json::number(cpu));
      Json entry = Json::object();
      entry.set("rank", Json::number(rank++)).set("node", node.name()).set("cpus", numbers);
      if (has_gpus) entry.set("gpus", gpus_as_json(gpus));
      ranks.push(entry);
    } else {
      table.push_back(
          {rank++, node.name(), format_ranges({cpus.data(), static_cast<std::size_t>(cpus.size())}, SIZE_MAX)});
      if (has_gpus) table.back().insert(table.back().end(), {gpu_names(gpus), gpu_addresses(gpus)});
    }
  }
  return print_and_succeed(words.json ? ranks.text() : format_table(table));
}

}  // namespace mpid

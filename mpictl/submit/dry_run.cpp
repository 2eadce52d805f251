#include "mpictl/submit/dry_run.hpp"

#include <set>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpictl/submit/daemonless_job.hpp"
#include "mpictl/submit/slurm_job.hpp"
#include "mpid/base/quantity.hpp"

namespace mpid {
namespace {

// The hosts that the job names need not exist.
Result<Layout> lay_out_on_imagined_nodes(protocol::Submit placement, const Configuration& configuration,
                                         const Shape& shape) {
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
  for (const NodeEntry& node : cluster.nodes)
    offers.push_back({.name = node.name, .slots = shape[protocol::Domain::CORE], .shape = shape});
  return lay_out(placement, offers_named_in(placement, offers), /*hosts_named=*/true);
}

// Every node is taken to be like this machine, or like the one of --topology.
Result<protocol::RankMap> map_without_daemon(const JobWords& words, const protocol::Submit& placement) {
  const Result<Configuration> configuration = load_configuration();
  if (!configuration) return configuration.error();
  const Result<std::vector<Core>> cores = words.topology ? read_cores(*words.topology) : discover_cores();
  if (!cores) return words.topology ? cores.error().context("--topology") : cores.error();
  const Result<Allocation> allocation = own_slurm_job() && !words.no_daemon ? read_allocation() : Allocation{};
  if (!allocation) return allocation.error();
  const Result<Layout> layout =
      !allocation->nodes.empty() ? lay_out_in(*allocation, placement, *configuration, shape_of(*cores))
      : words.topology           ? lay_out_on_imagined_nodes(placement, *configuration, shape_of(*cores))
                                 : lay_out_on_this_machine(placement, *configuration);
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
    (*map.add_nodes() = ledger.preview(request)).set_name(node.name());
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

}  // namespace

Result<int> print_map(const JobWords& words, protocol::Submit placement) {
  const Result<protocol::RankMap> map = find_map(words, std::move(placement));
  if (!map) return map.error();
  Table table{{"RANK", "NODE", "CPUS"}};
  Json ranks = Json::array();
  std::vector<int> next(map->nodes_size());
  std::uint64_t rank = 0;
  for (const std::uint32_t number : map->node_of_rank()) {
    const protocol::RankMap::Node& node = map->nodes(static_cast<int>(number));
    const auto& cpus = node.cpus_of_rank(node.is_bound() ? next[number]++ : 0).cpus();
    if (words.json) {
      Json numbers = Json::array();
      for (const std::uint32_t cpu : cpus) numbers.push(Json::number(cpu));
      ranks.push(Json::object().set("rank", Json::number(rank++)).set("node", node.name()).set("cpus", numbers));
    } else {
      table.push_back(
          {rank++, node.name(), format_ranges({cpus.data(), static_cast<std::size_t>(cpus.size())}, SIZE_MAX)});
    }
  }
  return print_and_succeed(words.json ? ranks.text() : format_table(table));
}

}  // namespace mpid

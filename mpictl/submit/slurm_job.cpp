#include "mpictl/submit/slurm_job.hpp"

#include <fcntl.h>
#include <sys/random.h>

#include <cstdlib>
#include <map>
#include <set>

#include "mpictl/slurm/allocation.hpp"
#include "mpictl/slurm/running_steps.hpp"
#include "mpictl/submit/daemonless_job.hpp"
#include "mpictl/submit/own_lead.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/tls.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/placement/nodes.hpp"

namespace mpid {
namespace {

using Counts = std::vector<std::uint32_t>;

// Our names for nodes are in lower case.
Result<std::vector<NodeOffer>> offers_in(const Allocation& allocation, const protocol::Submit& placement,
                                         const Configuration& configuration) {
  std::vector<NodeOffer> all;
  for (const auto& [name, tasks, resources] : allocation.nodes)
    all.push_back({.name = lowercase(name), .slots = tasks, .stated_ranks = allocation.has_stated_tasks ? tasks : 0});
  if (placement.hosts().empty()) return all;

  const char* own_name = std::getenv("SLURMD_NODENAME");
  NodeSettings cluster{.name = own_name != nullptr ? lowercase(own_name) : all.front().name};
  std::map<std::string, NodeOffer> by_name;
  for (const NodeOffer& offer : all) {
    cluster.nodes.push_back({.name = offer.name, .address = offer.name});
    by_name[offer.name] = offer;
  }
  std::vector<HostEntry> hosts;
  for (const protocol::Host& host : placement.hosts()) hosts.push_back({host.name(), host.slots()});
  const Result<std::vector<HostEntry>> resolved = resolve_hosts(hosts, cluster, configuration.groups);
  if (!resolved)
    return make_error("{} (Slurm has allocated {})", resolved.error().message(), in_quotes(allocation.node_list));
  std::vector<NodeOffer> named;
  for (const HostEntry& host : *resolved) {
    NodeOffer& offer = named.emplace_back(by_name.at(host.name));
    if (host.slots != 0) offer.stated_ranks = host.slots;
  }
  return named;
}

// The launchers of one allocation tell each other which of its tasks they use as they do for cores
// (placement/alone.cpp), by locking a byte of /dev/full for each. Returns nothing if too few are free.
std::optional<Counts> claim_free_tasks(const Fd& claims, const std::vector<NodeOffer>& offers, std::uint32_t ranks) {
  off_t first_byte = off_t{own_slurm_job().value_or(0)} << 30;
  const auto lock = [&](off_t start, off_t length, short type = F_WRLCK) {
    const flock bytes{.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return ::fcntl(claims.get(), F_OFD_SETLK, &bytes) == 0;
  };
  Counts counts;
  for (const NodeOffer& offer : offers) {
    std::uint32_t taken = std::min(ranks, offer.slots);
    if (taken > 0 && !lock(first_byte, taken)) {
      taken = 0;
      for (std::uint32_t task = 0; task < offer.slots && taken < ranks; ++task)
        taken += lock(first_byte + task, 1) ? 1 : 0;
    }
    counts.push_back(taken);
    ranks -= taken;
    first_byte += offer.slots;
  }
  if (ranks == 0) return counts;
  lock(0, 0, F_UNLCK);
  return std::nullopt;
}

Result<Counts> place(const protocol::Submit& placement, const std::vector<NodeOffer>& offers, const Fd& claims) {
  const Result<Counts> counts = place_ranks(
      {placement.ranks(), placement.per_node(), placement.cores_per_rank(), placement.cyclic(), /*hosts_named=*/true},
      offers);
  const bool takes_a_task_each = offers.front().stated_ranks != 0 || placement.cores_per_rank() <= 1;
  const bool may_go_anywhere =
      placement.hosts().empty() && placement.excluded().empty() && placement.per_node() == 0 && !placement.cyclic();
  if (!counts || placement.ranks() == 0 || !takes_a_task_each || !may_go_anywhere) return counts;
  return claim_free_tasks(claims, offers, placement.ranks()).value_or(*counts);
}

void lay_out(const std::vector<NodeOffer>& offers, const Counts& counts, bool cyclic, protocol::Assignment& lead) {
  Counts used_counts;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    if (counts[index] == 0) continue;
    protocol::Tree::Node& node = *lead.mutable_behind()->add_nodes();
    node.set_name(offers[index].name);
    node.set_number(static_cast<std::uint32_t>(used_counts.size()));
    node.set_ranks(used_counts.emplace_back(counts[index]));
    lead.add_nodes(node.name());
    lead.set_universe_size(lead.universe_size() + offers[index].slots);
  }
  const std::vector<std::uint32_t> node_of_rank = node_of_each_rank(used_counts, cyclic);
  lead.mutable_node_of_rank()->Add(node_of_rank.begin(), node_of_rank.end());
}

std::vector<Step::Part> parts_of_step(const Allocation& allocation, const protocol::Assignment& lead) {
  const std::set<std::string> used{lead.nodes().begin(), lead.nodes().end()};
  std::map<std::string, std::vector<std::string>> by_resources;
  for (const Allocation::Node& node : allocation.nodes) {
    if (used.contains(lowercase(node.name))) by_resources[node.resources].push_back(node.name);
  }
  std::vector<Step::Part> parts;
  for (const auto& [resources, names] : by_resources) {
    std::vector<std::string> others;
    for (const Allocation::Node& node : allocation.nodes) {
      if (node.resources != resources || !used.contains(lowercase(node.name))) others.push_back(node.name);
    }
    parts.push_back(
        {others.empty() ? allocation.node_list : join(names, ","), names.size(), resources, join(others, ",")});
  }
  return parts;
}

protocol::StepOrders orders_for_members(const protocol::Assignment& lead, const protocol::Submit& placement,
                                        const Allocation& allocation) {
  protocol::StepOrders orders;
  protocol::Assignment& member = *orders.mutable_assignment();
  member.set_version(lead.version());
  member.set_role(protocol::Assignment::MEMBER);
  member.set_job(lead.job());
  member.set_job_key(lead.job_key());
  member.set_lead_node(lead.node());
  member.set_node_timeout_ms(lead.node_timeout_ms());
  member.set_max_grace_ms(lead.max_grace_ms());
  *member.mutable_behind() = lead.behind();
  *member.mutable_slurm() = lead.slurm();
  member.mutable_slurm()->set_is_in_step(true);
  orders.set_cores_per_rank(placement.cores_per_rank());
  orders.set_binding(placement.binding());
  orders.set_memory_bytes(placement.memory_bytes());
  orders.set_cpus_per_task(allocation.cpus_per_task);
  return orders;
}

// A container mostly has no srun. Ranks that stay on its node are within Slurm's limits as our descendants.
Result<protocol::JobResult> run_without_srun(const JobRequest& request, const Configuration& configuration,
                                             protocol::Assignment lead) {
  const char* own_name = std::getenv("SLURMD_NODENAME");
  if (lead.nodes_size() != 1 || own_name == nullptr || lowercase(own_name) != lead.nodes(0))
    return Error{"there is no srun in PATH, so this job cannot reach the other nodes of its allocation"};
  const auto ranks = static_cast<std::uint32_t>(lead.node_of_rank_size());
  lead.set_node(lowercase(own_name));
  lead.clear_nodes();
  lead.clear_behind();
  return run_on_this_machine(request, configuration, std::move(lead), ranks);
}

}  // namespace

Result<protocol::JobResult> run_under_slurm(JobRequest request) {
  protocol::Submit& placement = request.placement;
  if (request.submission.detach())
    return Error{placement.has_array() ? "--array would outlive Slurm's job; use sbatch --array"
                                       : "--detach would outlive Slurm's job; use & and wait"};
  placement.set_dedicated(false);  // the allocation is
  Result<Allocation> allocation = read_allocation();
  if (!allocation) return allocation.error();
  const bool is_singletons_child = std::getenv(wire::parent_port_variable) != nullptr;  // which listens on loopback
  if (allocation->nodes.empty() || is_singletons_child) return run_without_daemon(request);
  const Result<Configuration> configuration = load_configuration();
  if (!configuration) return configuration.error();
  const NodeSettings& node = configuration->settings.node;
  Result<std::vector<NodeOffer>> offers = offers_in(*allocation, placement, *configuration);
  if (!offers) return offers.error();
  for (const protocol::Host& host : placement.excluded())
    std::erase_if(*offers, [&](const NodeOffer& offer) { return offer.name == lowercase(host.name()); });
  if (offers->empty()) return Error{"--exclude leaves no node of the allocation"};
  const Fd claims{::open("/dev/full", O_WRONLY | O_CLOEXEC)};
  const Result<Counts> counts = place(placement, *offers, claims);
  if (!counts) return counts.error();

  protocol::Assignment lead = daemonless_assignment(*configuration, daemonless_job_id(own_slurm_job()));
  *lead.mutable_slurm() = describe_slurm();
  lay_out(*offers, *counts, placement.cyclic(), lead);
  if (!has_srun()) return run_without_srun(request, *configuration, std::move(lead));
  if (const Result<void> found = find_resources(*allocation); !found) return found.error();

  std::string& key = *lead.mutable_job_key() = std::string(tls_key_bytes, '\0');
  if (::getrandom(key.data(), key.size(), 0) < 0) return errno_error("make the job's key");
  lead.mutable_behind()->set_width(node.tree_width);
  lead.set_first_port(node.port_range.first);
  lead.set_last_port(node.port_range.last);
  lead.set_held(true);
  Step::Plan step{.name = step_name(request.submission.programs(0).command(0),
                                    static_cast<std::uint32_t>(lead.node_of_rank_size()), lead.job()),
                  .parts = parts_of_step(*allocation, lead),
                  .orders = orders_for_members(lead, placement, *allocation),
                  .grace = configuration->settings.job.grace};
  return run_own_lead(request, {.supervisor = {.assignment = std::move(lead)}, .step = std::move(step)});
}

}  // namespace mpid

#include "mpictl/submit/slurm_job.hpp"

#include <fcntl.h>
#include <sys/random.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "mpictl/slurm/running_steps.hpp"
#include "mpictl/submit/daemonless_job.hpp"
#include "mpictl/submit/own_lead.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/tls.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/protocol/job_settings.hpp"

namespace mpid {
namespace {

using Counts = std::vector<std::uint32_t>;

// Our names for nodes are in lower case.
Result<std::vector<NodeOffer>> offers_in(const Allocation& allocation, protocol::Submit& placement,
                                         const Configuration& configuration, const Shape& shape) {
  std::vector<NodeOffer> all;
  const char* own_name = std::getenv("SLURMD_NODENAME");
  NodeSettings cluster{.name = lowercase(own_name != nullptr ? own_name : allocation.nodes.front().name)};
  for (const auto& [name, tasks, resources, gpus] : allocation.nodes) {
    all.push_back({.name = lowercase(name),
                   .slots = tasks,
                   .stated_ranks = allocation.has_stated_tasks ? tasks : 0,
                   .shape = shape,
                   .slots_are_cores = false,
                   .gpus = gpus});
    cluster.nodes.push_back({.name = all.back().name, .address = all.back().name});
  }
  const HostResolver resolver{cluster, configuration.groups};
  placement.set_this_node_only(false);
  *placement.mutable_excluded() = known_hosts(placement.excluded(), resolver);
  if (const Result<void> resolved = resolve_request(placement, resolver); !resolved)
    return make_error("{} (Slurm has allocated {})", resolved.error().message(), in_quotes(allocation.node_list));
  std::vector<NodeOffer> named = offers_named_in(placement, all);
  if (named.empty()) return Error{"--exclude leaves no node of the allocation"};
  return named;
}

// The launchers of one allocation tell each other which of its tasks they use as they do for cores
// (placement/alone.cpp), by locking a byte of /dev/full for each. Returns nothing if too few are free.
std::optional<Counts> claim_free_tasks(const Fd& claims, const std::vector<NodeOffer>& offers, std::uint32_t ranks,
                                       std::uint32_t gpus_per_rank) {
  off_t first_byte = off_t{own_slurm_job().value_or(0)} << 30;
  const auto lock = [&](off_t start, off_t length, short type = F_WRLCK) {
    const flock bytes{.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return ::fcntl(claims.get(), F_OFD_SETLK, &bytes) == 0;
  };
  Counts counts;
  for (const NodeOffer& offer : offers) {
    const std::uint32_t tasks = gpus_per_rank > 0 ? std::min(offer.slots, offer.gpus / gpus_per_rank) : offer.slots;
    std::uint32_t taken = std::min(ranks, tasks);
    if (taken > 0 && !lock(first_byte, taken)) {
      taken = 0;
      for (std::uint32_t task = 0; task < tasks && taken < ranks; ++task) taken += lock(first_byte + task, 1) ? 1 : 0;
    }
    counts.push_back(taken);
    ranks -= taken;
    first_byte += offer.slots;
  }
  if (ranks == 0) return counts;
  lock(0, 0, F_UNLCK);
  return std::nullopt;
}

// Turns a job that may go anywhere into one for the tasks that no other launcher uses.
void keep_to_free_tasks(protocol::Submit& placement, const std::vector<NodeOffer>& offers, const Fd& claims) {
  const bool takes_a_task_each = offers.front().stated_ranks != 0 || placement.cores_per_rank() <= 1;
  const protocol::Pinning& pinning = placement.pinning();
  const bool may_go_anywhere = placement.hosts().empty() && placement.excluded().empty() &&
                               placement.sections().empty() && placement.per_node() == 0 &&
                               placement.mapping() == protocol::BY_SLOT && !placement.has_ranking() &&
                               pinning.per_domain() == 0 && pinning.bind_to().objects() <= 1;
  if (placement.ranks() == 0 || !takes_a_task_each || !may_go_anywhere) return;
  const std::optional<Counts> counts = claim_free_tasks(claims, offers, placement.ranks(), placement.gpus_per_rank());
  if (!counts) return;
  std::vector<HostEntry> hosts;
  for (std::size_t node = 0; node < offers.size(); ++node) {
    if ((*counts)[node] > 0) hosts.push_back({offers[node].name, (*counts)[node]});
  }
  protocol::Section& section = *placement.add_sections();
  section.set_ranks(placement.ranks());
  section.set_in_order(true);
  *section.mutable_hosts() = hosts_of(hosts);
}

void add_members(const Layout& layout, protocol::Assignment& lead) {
  lead.MergeFrom(layout.assignment);
  for (const protocol::JobNode& member : layout.nodes) {
    protocol::Tree::Node& node = *lead.mutable_behind()->add_nodes();
    node.set_name(member.name());
    node.set_number(static_cast<std::uint32_t>(lead.nodes_size()));
    node.set_ranks(member.ranks());
    lead.add_nodes(member.name());
  }
}

std::vector<Step::Part> parts_of_step(const Allocation& allocation, const protocol::Tree& members) {
  std::set<std::string> used;
  for (const protocol::Tree::Node& member : members.nodes()) used.insert(member.name());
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
                                        const Layout& layout, const Allocation& allocation) {
  protocol::StepOrders orders;
  protocol::Assignment& member = *orders.mutable_assignment();
  member.set_version(lead.version());
  member.set_role(protocol::Assignment::MEMBER);
  member.set_job(lead.job());
  member.set_job_key(lead.job_key());
  member.set_lead_node(lead.node());
  member.set_node_timeout_ms(lead.node_timeout_ms());
  member.set_max_grace_ms(lead.max_grace_ms());
  *member.mutable_slurm() = lead.slurm();
  member.mutable_slurm()->set_is_in_step(true);
  orders.set_cores_per_rank(layout.cores_per_rank);
  orders.set_gpus_per_rank(placement.gpus_per_rank());
  *orders.mutable_pinning() = layout.pinning;
  orders.set_is_alone(lead.offers().size() == 1);
  orders.set_binding(placement.binding());
  orders.set_memory_bytes(placement.memory_bytes());
  orders.set_cpus_per_task(allocation.cpus_per_task);
  return orders;
}

// A container mostly has no srun. Ranks that stay on its node are within Slurm's limits as our descendants.
Result<protocol::JobResult> run_without_srun(const JobRequest& request, const Configuration& configuration,
                                             protocol::Assignment lead, Layout layout) {
  const char* own_name = std::getenv("SLURMD_NODENAME");
  if (layout.nodes.size() != 1 || own_name == nullptr || lowercase(own_name) != layout.nodes[0].name())
    return Error{"there is no srun in PATH, so this job cannot reach the other nodes of its allocation"};
  lead.set_node(lowercase(own_name));
  auto& universe = *layout.assignment.mutable_offers();
  const protocol::Offer own = *std::ranges::find(universe, lead.node(), &protocol::Offer::name);
  universe.Clear();
  *universe.Add() = own;
  layout.assignment.set_universe_size(own.room());
  const Result<GpuChoice> gpus = find_own_gpus(request.placement.gpus_per_rank());
  if (!gpus) return gpus.error();
  return run_on_this_machine(request, configuration, std::move(lead), layout, *gpus);
}

}  // namespace

Result<Layout> lay_out_in(const Allocation& allocation, protocol::Submit placement, const Configuration& configuration,
                          const Shape& shape, const Fd& claims) {
  const Result<std::vector<NodeOffer>> offers = offers_in(allocation, placement, configuration, shape);
  if (!offers) return offers.error();
  if (claims) keep_to_free_tasks(placement, *offers, claims);
  return lay_out(placement, *offers, /*hosts_named=*/true);
}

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
  const Result<std::vector<Core>> cores = placement.has_pinning() ? discover_cores() : std::vector<Core>{};
  if (!cores) return cores.error();
  if (const Result<void> counted = placement.gpus_per_rank() > 0 ? count_gpus(*allocation) : Result<void>{}; !counted)
    return counted.error();
  const Fd claims{::open("/dev/full", O_WRONLY | O_CLOEXEC)};
  const Result<Layout> layout = lay_out_in(*allocation, placement, *configuration, shape_of(*cores), claims);
  if (!layout) return layout.error();

  protocol::Assignment lead = daemonless_assignment(*configuration, daemonless_job_id(own_slurm_job()));
  *lead.mutable_slurm() = describe_slurm();
  if (!has_srun()) return run_without_srun(request, *configuration, std::move(lead), *layout);
  add_members(*layout, lead);
  if (const Result<void> found = find_resources(*allocation); !found) return found.error();

  std::string& key = *lead.mutable_job_key() = std::string(tls_key_bytes, '\0');
  if (::getrandom(key.data(), key.size(), 0) < 0) return errno_error("make the job's key");
  auto values = lead.settings();
  values.MergeFrom(request.submission.settings());
  const Result<JobSettings> settings = read_job_settings(values);
  if (!settings) return settings.error();
  const bool outlives_losses = settings->on_failure == OnFailure::go_on;
  lead.mutable_behind()->set_width(outlives_losses ? 0 : node.tree_width);
  lead.set_first_port(node.port_range.first);
  lead.set_last_port(node.port_range.last);
  lead.set_held(true);
  const Step::Plan common{.name = step_name(request.submission.programs(0).command(0),
                                            static_cast<std::uint32_t>(lead.node_of_rank_size()), lead.job()),
                          .orders = orders_for_members(lead, placement, *layout, *allocation),
                          .grace = configuration->settings.job.grace,
                          .outlives_losses = outlives_losses};
  const auto plan_step = [&](const protocol::Tree& members) {
    Step::Plan plan = common;
    plan.parts = parts_of_step(*allocation, members);
    *plan.orders.mutable_assignment()->mutable_behind() = members;
    return plan;
  };
  return run_own_lead(request, {.supervisor = {.assignment = std::move(lead)}, .plan_step = plan_step});
}

}  // namespace mpid

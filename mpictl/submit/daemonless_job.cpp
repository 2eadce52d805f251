#include "mpictl/submit/daemonless_job.hpp"

#include <algorithm>

#include "mpictl/slurm/allocation.hpp"
#include "mpictl/submit/own_lead.hpp"
#include "mpid/event/connection.hpp"
#include "mpid/event/deadline.hpp"
#include "mpid/event/tcp.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/placement/alone.hpp"
#include "mpid/placement/cuda_devices.hpp"
#include "mpid/protocol/job_settings.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr std::chrono::seconds assignment_timeout{60};

// hwloc is loaded only where the answer depends on it.
Result<NodeOffer> offer_this_node(const protocol::Submit& placement, const NodeSettings& node) {
  NodeOffer offer{.name = node.name, .slots = node.slots.value_or(allowed_cpus().size())};
  if (!placement.has_pinning() && (node.slots || placement.ranks() > 0)) return offer;
  const Result<std::vector<Core>> cores = discover_cores(placement.has_pinning() ? Caches::found : Caches::skipped);
  if (!cores) return cores.error();
  offer.slots = node.slots.value_or(cores->size());
  offer.shape = shape_of(*cores);
  return offer;
}

struct Answer {
  protocol::ToClient message;
  std::vector<Fd> descriptors;
};

Result<Answer> await_answer(Fd daemon) {
  Loop loop;
  Result<Answer> answer = make_error("mpid has not answered for {} s", assignment_timeout.count());
  const std::unique_ptr<UnixConnection> connection = UnixConnection::adopt(loop, std::move(daemon));
  const auto finish = [&](Result<Answer> outcome) {
    answer = std::move(outcome);
    connection->pause_reading(true);
    loop.stop();
  };
  const auto receive = [&](const std::string& frame) {
    Answer received{.descriptors = connection->take_descriptors()};
    received.message.ParseFromString(frame);
    finish(std::move(received));
  };
  connection->start({.on_frame = receive, .on_closed = [&](const Error& why) { finish(why.context("mpid")); }},
                    protocol::max_job_frame_bytes);
  Timer deadline{loop};
  start_deadline(deadline, assignment_timeout, [&] { loop.stop(); });
  loop.run();
  return answer;
}

}  // namespace

Result<GpuChoice> find_own_gpus(std::uint32_t per_rank) {
  Result<std::vector<Gpu>> gpus = own_gpus(per_rank, own_slurm_job() ? ListAuthor::slurm : ListAuthor::user);
  if (!gpus) return gpus.error();
  return GpuChoice{per_rank, std::move(*gpus)};
}

Result<Layout> lay_out_on_this_machine(protocol::Submit placement, const Configuration& configuration,
                                       const GpuChoice& gpus) {
  const NodeSettings& node = configuration.settings.node;
  const HostResolver resolver{node, configuration.groups};
  *placement.mutable_excluded() = known_hosts(placement.excluded(), resolver);
  if (std::ranges::count(placement.excluded(), node.name, &protocol::Host::name) > 0)
    return Error{"--exclude names this machine, and without mpid a job has no other"};
  const bool fills = placement.this_node_only() || !placement.hosts().empty() || placement.per_node() > 0;
  if (!fills && placement.ranks() == 0 && placement.sections().empty()) placement.set_ranks(1);
  placement.set_this_node_only(true);
  if (const Result<void> resolved = resolve_request(placement, resolver); !resolved)
    return make_error("{} (without mpid, a job stays on this machine)", resolved.error().message());
  for (const protocol::Host& host : placement.hosts()) {
    if (host.name() != node.name)
      return make_error("--no-daemon keeps the job on this machine, which is not {}", host.name());
  }
  Result<NodeOffer> offer = offer_this_node(placement, node);
  if (!offer) return offer.error();
  offer->gpus = static_cast<std::uint32_t>(gpus.among.size());
  return lay_out(placement, offers_named_in(placement, {*offer}), /*hosts_named=*/true);
}

protocol::Assignment daemonless_assignment(const Configuration& configuration, std::string job) {
  protocol::Assignment assignment;
  assignment.set_version(protocol::version);
  assignment.set_job(std::move(job));
  assignment.set_node(configuration.settings.node.name);
  assignment.set_node_timeout_ms(static_cast<std::uint64_t>(configuration.settings.node.node_timeout.count()));
  add_settings(configuration.job_values(), *assignment.mutable_settings());
  assignment.set_max_grace_ms(static_cast<std::uint64_t>(configuration.settings.longest_grace().count()));
  return assignment;
}

Result<Fd> bind_ranks(const CoreRequest& request, const GpuChoice& gpus, protocol::Assignment& assignment) {
  Result<DaemonlessGrant> cores = choose_cores_alone(request, assignment.node());
  if (!cores) return cores.error();
  for (const CpuList& cpus : cores->grant.cpus_of_rank)
    assignment.add_cpus_of_rank()->mutable_cpus()->Add(cpus.begin(), cpus.end());
  assignment.set_crowded(cores->grant.crowded);
  if (gpus.per_rank > 0) {
    *assignment.mutable_gpus() =
        choose_gpus_alone(gpus.among, {.ranks = request.ranks, .per_rank = gpus.per_rank}, assignment.node(), *cores);
  }
  return std::move(cores->claim);
}

Result<protocol::JobResult> run_on_this_machine(const JobRequest& request, const Configuration& configuration,
                                                protocol::Assignment assignment, const Layout& layout,
                                                const GpuChoice& gpus) {
  const protocol::Submit& placement = request.placement;
  const Result<Fd> claim = bind_ranks({.ranks = layout.nodes.front().ranks(),
                                       .cores_per_rank = layout.cores_per_rank,
                                       .binding = static_cast<Binding>(placement.binding()),
                                       .pinning = layout.pinning},
                                      gpus, assignment);
  if (!claim) return claim.error();
  assignment.MergeFrom(layout.assignment);
  assignment.add_nodes(assignment.node());
  return run_own_lead(request, {.supervisor = {.assignment = std::move(assignment),
                                               .memory_bytes = placement.memory_bytes(),
                                               .max_tasks = configuration.settings.node.max_tasks}});
}

Result<protocol::JobResult> run_without_daemon(const JobRequest& request) {
  const protocol::Submit& placement = request.placement;
  if (request.submission.detach())
    return make_error("{} needs mpid to keep the job, which runs without; try nohup",
                      placement.has_array() ? "--array" : "--detach");
  if (placement.dedicated())
    return Error{"--dedicated needs mpid to keep others off the cores, and the job runs without"};
  const Result<Configuration> configuration = load_configuration();
  if (!configuration) return configuration.error();
  const Result<GpuChoice> gpus = find_own_gpus(placement.gpus_per_rank());
  if (!gpus) return gpus.error();
  const Result<Layout> layout = lay_out_on_this_machine(placement, *configuration, *gpus);
  if (!layout) return layout.error();
  const std::optional<std::uint32_t> slurm_job = own_slurm_job();
  protocol::Assignment assignment = daemonless_assignment(*configuration, daemonless_job_id(slurm_job));
  if (slurm_job) *assignment.mutable_slurm() = describe_slurm();
  return run_on_this_machine(request, *configuration, std::move(assignment), *layout, *gpus);
}

Result<protocol::JobResult> run_as_assigned(Fd daemon, const JobRequest& request) {
  Result<Answer> answer = await_answer(std::move(daemon));
  if (!answer) return answer.error();
  if (answer->message.has_result()) return answer->message.result();
  LeadOrders orders{
      .supervisor = {.descriptors = std::move(answer->descriptors), .memory_bytes = request.placement.memory_bytes()},
      .is_daemons = true};
  protocol::Assignment& assignment = orders.supervisor.assignment;
  if (!answer->message.has_assignment() || !assignment.ParseFromString(answer->message.assignment()))
    return Error{"mpid sent a damaged message"};
  // Our network namespace may lack the node's address.
  if (!assignment.rank_address().empty() && !listen_tcp(assignment.rank_address(), {})) assignment.clear_rank_address();
  if (const Result<Configuration> configuration = load_configuration())
    orders.supervisor.max_tasks = configuration->settings.node.max_tasks;
  return run_own_lead(request, std::move(orders));
}

}  // namespace mpid

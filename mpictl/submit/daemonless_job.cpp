#include "mpictl/submit/daemonless_job.hpp"

#include "mpictl/slurm/allocation.hpp"
#include "mpictl/submit/own_lead.hpp"
#include "mpid/event/connection.hpp"
#include "mpid/event/deadline.hpp"
#include "mpid/event/tcp.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/placement/alone.hpp"
#include "mpid/placement/nodes.hpp"
#include "mpid/protocol/job_settings.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr std::chrono::seconds assignment_timeout{60};

Result<NodeOffer> offer_this_node(const protocol::Submit& placement, const Configuration& configuration) {
  const NodeSettings& node = configuration.settings.node;
  NodeOffer offer{.name = node.name, .slots = node.slots.value_or(allowed_cpus().size())};
  for (const protocol::Host& host : placement.excluded()) {
    const HostEntry entry{host.name()};
    if (resolve_hosts({&entry, 1}, {.name = node.name}, {}))
      return Error{"--exclude names this machine, and without mpid a job has no other"};
  }
  if (placement.hosts().empty()) return offer;

  std::vector<HostEntry> hosts;
  for (const protocol::Host& host : placement.hosts()) hosts.push_back({host.name(), host.slots()});
  const Result<std::vector<HostEntry>> resolved = resolve_hosts(hosts, node, configuration.groups);
  if (!resolved) return make_error("{} (without mpid, a job stays on this machine)", resolved.error().message());
  for (const HostEntry& host : *resolved) {
    if (host.name != node.name)
      return make_error("--no-daemon keeps the job on this machine, which is not {}", host.name);
  }
  offer.stated_ranks = resolved->front().slots;
  if (node.slots || placement.ranks() > 0) return offer;
  // hwloc is loaded only here, where cores and threads differ.
  const Result<std::vector<Core>> cores = discover_cores();
  if (!cores) return cores.error();
  offer.slots = static_cast<std::uint32_t>(cores->size());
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

Result<Fd> bind_ranks(const CoreRequest& request, protocol::Assignment& assignment) {
  Result<DaemonlessGrant> cores = choose_cores_alone(request);
  if (!cores) return cores.error();
  for (const CpuList& cpus : cores->grant.cpus_of_rank)
    assignment.add_cpus_of_rank()->mutable_cpus()->Add(cpus.begin(), cpus.end());
  assignment.set_crowded(cores->grant.crowded);
  return std::move(cores->claim);
}

Result<protocol::JobResult> run_on_this_machine(const JobRequest& request, const Configuration& configuration,
                                                protocol::Assignment assignment, std::uint32_t ranks) {
  const protocol::Submit& placement = request.placement;
  const Result<Fd> claim = bind_ranks({.ranks = ranks,
                                       .cores_per_rank = placement.cores_per_rank(),
                                       .binding = static_cast<Binding>(placement.binding())},
                                      assignment);
  if (!claim) return claim.error();
  assignment.add_nodes(assignment.node());
  assignment.mutable_node_of_rank()->Resize(static_cast<int>(ranks), 0);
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
  const Result<NodeOffer> offer = offer_this_node(placement, *configuration);
  if (!offer) return offer.error();
  const Spread spread{.ranks = placement.ranks(),
                      .per_node = placement.per_node(),
                      .cores_per_rank = placement.cores_per_rank(),
                      .hosts_named = !placement.hosts().empty()};
  const Result<std::vector<std::uint32_t>> ranks = place_ranks(spread, {*offer});
  if (!ranks) return ranks.error();
  const std::optional<std::uint32_t> slurm_job = own_slurm_job();
  protocol::Assignment assignment = daemonless_assignment(*configuration, daemonless_job_id(slurm_job));
  assignment.set_universe_size(offer->slots);
  if (slurm_job) *assignment.mutable_slurm() = describe_slurm();
  return run_on_this_machine(request, *configuration, std::move(assignment), ranks->front());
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

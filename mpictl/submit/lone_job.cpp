#include "mpictl/submit/lone_job.hpp"

#include <sys/socket.h>

#include <array>

#include "mpictl/submit/submitter.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/configuration.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/launch/session.hpp"
#include "mpid/launch/supervisor_process.hpp"
#include "mpid/placement/alone.hpp"
#include "mpid/placement/nodes.hpp"
#include "mpid/protocol/job_settings.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {
namespace {

Result<NodeOffer> offer_this_node(const protocol::Submit& placement, const Configuration& configuration) {
  const NodeSettings& node = configuration.settings.node;
  NodeOffer offer{.name = node.name, .slots = node.slots.value_or(allowed_cpus().size())};
  if (placement.hosts().empty()) return offer;

  std::vector<HostEntry> hosts;
  for (const protocol::Host& host : placement.hosts()) hosts.push_back({host.name(), host.slots()});
  const Result<std::vector<HostEntry>> resolved = resolve_hosts(hosts, node, configuration.groups);
  if (!resolved) return make_error("{} (no mpid runs here, so jobs stay on this machine)", resolved.error().message());
  offer.stated_ranks = resolved->front().slots;
  if (node.slots || placement.ranks() > 0) return offer;
  const Result<std::vector<Core>> cores = discover_cores();  // only here does it matter that threads are not cores
  if (!cores) return cores.error();
  offer.slots = static_cast<std::uint32_t>(cores->size());
  return offer;
}

class LoneJob {
 public:
  explicit LoneJob(const JobRequest& request) : request_(request) {}

  Result<protocol::JobResult> run() {
    if (const Result<void> placed = place(); !placed) return placed.error();
    Result<std::unique_ptr<Submitter>> submitter = Submitter::open(loop_);
    if (!submitter) return submitter.error();
    submitter_ = std::move(*submitter);
    if (const Result<void> begun = begin(); !begun) return begun.error();
    loop_.run();
    if (failure_) return failure_->context("node {}", assignment_.node());
    return submitter_->result_or(fmt::format("the job's supervisor on node {} {}", assignment_.node(), how_it_ended_));
  }

 private:
  Result<void> place() {
    const protocol::Submit& placement = request_.placement;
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
    Result<LoneGrant> cores = choose_cores_alone({.ranks = ranks->front(),
                                                  .cores_per_rank = placement.cores_per_rank(),
                                                  .binding = static_cast<Binding>(placement.binding())});
    if (!cores) return cores.error();
    core_claim_ = std::move(cores->claim);
    max_tasks_ = configuration->settings.node.max_tasks;
    assign(*configuration, *offer, ranks->front(), cores->grant);
    return {};
  }

  void assign(const Configuration& configuration, const NodeOffer& offer, std::uint32_t ranks, const CoreGrant& grant) {
    assignment_.set_version(protocol::version);
    assignment_.set_job(lone_job_id());
    assignment_.set_node(offer.name);
    assignment_.set_node_timeout_ms(static_cast<std::uint64_t>(configuration.settings.node.node_timeout.count()));
    for (const CpuList& cpus : grant.cpus_of_rank)
      assignment_.add_cpus_of_rank()->mutable_cpus()->Add(cpus.begin(), cpus.end());
    assignment_.set_crowded(grant.crowded);
    assignment_.add_nodes(offer.name);
    assignment_.mutable_node_of_rank()->Resize(static_cast<int>(ranks), 0);
    assignment_.set_universe_size(offer.slots);
    add_settings(configuration.job_values(), *assignment_.mutable_settings());
  }

  Result<void> begin() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0) return errno_error("socketpair");
    leads_end_.reset(ends[1]);
    const Result<void> submitted = submitter_->submit(Fd{ends[0]}, request_.submission, [this] {
      if (submitter_->outcome().lead_silent) supervisor_.kill();
      step_done();
    });
    if (!submitted) return submitted.error();
    supervisor_.start({.job = assignment_.job(),
                       .user = ::geteuid(),
                       .memory_bytes = request_.placement.memory_bytes(),
                       .max_tasks = max_tasks_},
                      std::nullopt,
                      {.on_started = std::bind_front(&LoneJob::supervisor_started, this),
                       .on_exited = std::bind_front(&LoneJob::sweep, this)});
    return {};
  }

  // The session directory is made last: if we were killed before the supervisor knew of it, it would stay.
  void supervisor_started(Result<SupervisorProcess::Started> started) {
    std::vector<Fd> descriptors;
    descriptors.push_back(std::move(leads_end_));
    if (!started) {
      failure_ = started.error();
      step_done();
      return;
    }
    enclosure_ = started->enclosure;
    const Result<Session> session = create_lone_session(assignment_.job());
    if (!session) {
      failure_ = session.error();
      return;
    }
    session_top_ = session->top;
    assignment_.set_session_directory(session->directory);
    assignment_.set_cgroup(enclosure_.cgroup);
    protocol::ToSupervisor message;
    *message.mutable_assignment() = assignment_;
    control_ = UnixConnection::adopt(loop_, std::move(started->control));
    control_->send_with(message.SerializeAsString(), std::move(descriptors));
  }

  void sweep(const std::string& how) {
    how_it_ended_ = how;
    control_.reset();
    const auto give_up = [this] {
      print_message(fmt::format("a process of the job cannot be killed, and stays on node {}", assignment_.node()));
      loop_.stop();
    };
    supervisor_.sweep(enclosure_, session_top_, give_up, [this](const Result<void>& swept) {
      if (!swept) print_message(printable(swept.error().message()));
      step_done();
    });
  }

  void step_done() {
    if (--open_steps_ == 0) loop_.stop();
  }

  const JobRequest& request_;
  Loop loop_;
  std::unique_ptr<Submitter> submitter_;
  std::unique_ptr<Containment> containment_ = Containment::without_systemd(loop_);
  SupervisorProcess supervisor_{loop_, *containment_};
  protocol::Assignment assignment_;
  Fd core_claim_;
  std::uint32_t max_tasks_ = 0;
  Fd leads_end_;
  std::unique_ptr<UnixConnection> control_;
  Enclosure enclosure_;
  std::string session_top_;
  int open_steps_ = 2;  // the talk with the lead, and the sweep
  std::optional<Error> failure_;
  std::string how_it_ended_;
};

}  // namespace

Result<protocol::JobResult> run_without_daemon(const JobRequest& request) {
  if (request.submission.detach()) return Error{"--detach needs mpid to keep the job, and none runs here; try nohup"};
  if (request.placement.dedicated())
    return Error{"--dedicated needs mpid to keep other jobs off the cores, and none runs here"};
  return LoneJob{request}.run();
}

}  // namespace mpid

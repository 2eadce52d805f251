// The calls that reserve and start this node's part of a job which another node took, or which had to wait.
#include <optional>
#include <utility>

#include "mpid/daemon/calls/serve.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/tree/member_starts.hpp"
#include "mpid/daemon/tree/reservations.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

using Admitted = std::function<Work(const protocol::Account&)>;

// The refusal includes this node's state, since the caller may have placed the job by outdated information.
protocol::Answer refusal_by(const Node& node, const Error& why) {
  protocol::Answer answer = refusal(why.context("node {} refuses the job", node.settings().name));
  *answer.mutable_state() = node.mesh.publish();
  return answer;
}

// A drained node still accepts a job that is already in its queue, and one that is submitted inside a job that runs
// here.
Result<void> check_part(const Node& node, const protocol::Part& part, const protocol::Account& account) {
  if (!is_job_id(part.job().id()) || part.ranks() == 0) return Error{"the request is malformed"};
  const bool is_known = node.cores.has(part.job().id()) || node.cores.has(part.outer_job());
  if (const protocol::NodeState state = node.own_state(); state.drained() && !is_known) {
    return make_error("it is drained: {}", state.reason());
  }
  return node.jobs.find(part.job().id()) ? Result<void>{} : node.jobs.check_room(account);
}

Work admit_part(const Node& node, const protocol::Call& call, const protocol::Part& part, const std::string& caller,
                const Respond& respond, Admitted admitted) {
  const auto step = std::make_shared<Work>();
  *step = admit_account(node.loop, node.settings(), call.account(), caller,
                        [&node, &step = *step, part, respond, admitted](const Result<protocol::Account>& account) {
                          const Result<void> welcome = account ? check_part(node, part, *account) : account.error();
                          if (!welcome) return respond(refusal_by(node, welcome.error()));
                          step = admitted(*account);
                        });
  return step;
}

// Reports the start of the supervisor and of those behind it, or a failure. If a supervisor fails before it reaches its
// lead, only its daemon knows the cause.
class StartReport {
 public:
  StartReport(const Node& node, std::shared_ptr<Job> job, protocol::Call call, Respond respond)
      : node_(node),
        job_(std::move(job)),
        call_(std::move(call)),
        respond_(std::move(respond)),
        observer_(job_->observe([this] { advance(); })) {
    if (call_.has_behind() && !job_->port()) job_->ask_for_port();  // it may be from before a restart
    advance();
  }

 private:
  void advance() {
    if (job_->has_ended()) {
      const std::string& reason = job_->info().result().reason();
      return respond_(reason.empty() ? done() : refusal(Error{reason}));
    }
    if (job_->phase() != Job::Phase::supervised || (call_.has_behind() && !job_->port())) return;
    if (!std::exchange(passed_on_, true)) call_.has_behind() ? start_those_behind() : report_started();
  }

  void start_those_behind() {
    protocol::Call start = call_;
    protocol::LeadAddress& way = *start.mutable_start()->mutable_lead();
    way.set_via_node(node_.settings().name);
    way.set_address(node_.mesh.own_address());
    way.set_port(job_->port().value_or(0));
    behind_.emplace(node_, std::move(start), call_.behind(),
                    MemberStarts::Handlers{.on_started = [this] { report_started(); },
                                           .on_failed = [this](const Error& why) { respond_(refusal(why)); }});
  }

  void report_started() const {
    protocol::Answer answer = done();
    answer.set_more(call_.watch_start());
    respond_(answer);
  }

  const Node& node_;
  std::shared_ptr<Job> job_;
  protocol::Call call_;
  Respond respond_;
  bool passed_on_ = false;
  std::optional<MemberStarts> behind_;
  Work observer_;
};

Work start_member(const Node& node, const protocol::Call& call, const protocol::Account& account,
                  const Respond& respond) {
  const protocol::Part& part = call.start();
  Result<Lease> cores = node.cores.take(part);
  if (!cores) {
    respond(refusal_by(node, cores.error()));
    return nullptr;
  }
  if (account.groups_size() < call.account().groups_size()) {
    log_job(LogLevel::info, part.job().id(), "it runs without {} of its groups, to which {} does not belong here",
            call.account().groups_size() - account.groups_size(), describe_user(account.uid(), account.name()));
  }
  protocol::Assignment assignment;
  assignment.set_job(part.job().id());
  assignment.set_rank_address(node.mesh.own_address());
  assignment.set_job_key(part.lead().job_key());
  assignment.set_lead_node(part.job().submit_node());
  assignment.set_lead_address(part.lead().address());
  assignment.set_lead_port(part.lead().port());
  assignment.set_via_node(part.lead().via_node());
  assignment.set_number(part.number());
  assignment.set_listen_address(node.mesh.listen_address());
  *assignment.mutable_behind() = call.behind();

  protocol::Record record;
  record.set_role(protocol::Assignment::MEMBER);
  *record.mutable_account() = account;
  *record.mutable_part() = part;
  record.mutable_part()->clear_lead();
  const std::shared_ptr<Job> job = node.jobs.add(std::move(record), std::move(*cores));
  job->start(std::move(assignment), Fd{});
  return std::make_shared<StartReport>(node, job, call, respond);
}

// The call is repeated after a restart of either daemon. The remains of the first attempt must be gone before a second
// starts.
Work start_member_once(const Node& node, const protocol::Call& call, const protocol::Account& account,
                       const Respond& respond) {
  const std::string& id = call.start().job().id();
  if (!node.jobs.has_traces_of(id)) return start_member(node, call, account, respond);
  if (const std::shared_ptr<Job> earlier = node.jobs.find(id); earlier && earlier->phase() <= Job::Phase::supervised) {
    return std::make_shared<StartReport>(node, earlier, call, respond);
  }
  const auto later = std::make_shared<std::pair<Timer, Work>>(node.loop, nullptr);
  later->first.start(std::chrono::milliseconds{100}, [&node, &next = later->second, call, account, respond] {
    next = start_member_once(node, call, account, respond);
  });
  return later;
}

protocol::Answer place_in_queue(bool granted, const std::string& waits_at = {}) {
  protocol::Answer answer;
  answer.set_more(true);
  answer.set_granted(granted);
  answer.set_waits_at(waits_at);
  return answer;
}

// This node comes before those behind it.
Work queue_for_cores(const Node& node, const protocol::Call& call, const Respond& respond) {
  struct Places {
    Lease here;
    std::optional<Reservations> behind;
    Lifetime lifetime;
  };
  const auto places = std::make_shared<Places>();
  const Callback granted_here = places->lifetime.guard([&node, &behind = places->behind, call, respond] {
    if (!call.has_behind()) return respond(place_in_queue(true));
    behind.emplace(node.mesh, call, branches_of(call.behind()),
                   Reservations::Handlers{
                       .on_waiting = [respond](const std::string& name) { respond(place_in_queue(false, name)); },
                       .on_granted = [respond] { respond(place_in_queue(true)); },
                       .on_failed = [respond](const Error& why) { respond(failure_behind(why)); }});
  });
  const Result<Lease> lease = node.cores.reserve(call.reserve(), granted_here);
  if (!lease) {
    respond(refusal_by(node, lease.error()));
    return nullptr;
  }
  places->here = *lease;
  places->here->granted ? granted_here() : respond(place_in_queue(false));
  return places;
}

}  // namespace

Work reserve_part(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  return admit_part(
      node, call, call.reserve(), caller, respond,
      [&node, call, respond](const protocol::Account& /*account*/) { return queue_for_cores(node, call, respond); });
}

Work start_part(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  return admit_part(node, call, call.start(), caller, respond,
                    [&node, call, respond](const protocol::Account& account) {
                      return start_member_once(node, call, account, respond);
                    });
}

}  // namespace mpid

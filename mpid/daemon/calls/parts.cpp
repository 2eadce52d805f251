// The calls that reserve and start this node's part of a job which another node took, or which had to wait.
#include <optional>
#include <utility>

#include "mpid/daemon/calls/known_job.hpp"
#include "mpid/daemon/calls/serve.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/launches/launch.hpp"
#include "mpid/daemon/tree/job_tree.hpp"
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
  if (!is_job_id(part.job().id())) return Error{"the request is malformed"};
  if (part.ranks() == 0 && part.job().lead_node() == node.settings().name) return {};
  if (part.ranks() == 0) return Error{"the request is malformed"};
  const bool is_known = node.cores.has(part.job().id()) || node.cores.has(part.outer_job());
  if (const protocol::NodeState state = node.own_state(); state.drained() && !is_known) {
    return Error{fmt::format("it is drained: {}", state.reason()), lost_race};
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
      const protocol::JobResult& result = job_->info().result();
      protocol::Answer answer =
          result.reason().empty() ? done() : refusal(Error{result.reason(), result.lost_race() ? lost_race : 0});
      if (result.lost_race()) *answer.mutable_state() = node_.mesh.publish();
      return respond_(answer);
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
  if (!cores) return answer_now(respond, refusal_by(node, cores.error()));
  if (account.groups_size() < call.account().groups_size()) {
    log_job(LogLevel::info, part.job().id(), "it runs without {} of its groups, to which {} does not belong here",
            call.account().groups_size() - account.groups_size(), describe_user(account.uid(), account.name()));
  }
  protocol::Assignment assignment;
  assignment.set_job(part.job().id());
  assignment.set_rank_address(node.mesh.own_address());
  assignment.set_job_key(part.lead().job_key());
  assignment.set_lead_node(lead_node_of(part.job()));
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

// A call is repeated after a restart of either daemon, and then `resume` gets the job. The remains of an earlier
// attempt must be gone before another starts.
Work start_once(const Node& node, const protocol::Part& part, const std::function<Work()>& start,
                const std::function<Work(std::shared_ptr<Job>)>& resume) {
  if (!node.jobs.has_traces_of(part.job().id())) return start();
  if (const std::shared_ptr<Job> earlier = node.jobs.find(part.job().id())) {
    const bool is_same = earlier->record().part().attempt() >= part.attempt();
    if (is_same && (earlier->phase() <= Job::Phase::supervised || earlier->is_lead())) return resume(earlier);
    earlier->cancel_with_node_grace(failure("the job has been placed anew"));
  }
  const auto later = std::make_shared<std::pair<Timer, Work>>(node.loop, nullptr);
  later->first.start(std::chrono::milliseconds{20}, [&node, &next = later->second, part, start, resume] {
    next = start_once(node, part, start, resume);
  });
  return later;
}

// Whether a job that was first sent so long ago would have left a trace if it had run here.
bool would_be_remembered(const Node& node, std::chrono::milliseconds age) {
  const auto uptime = std::chrono::steady_clock::now().time_since_epoch();
  return age == age.zero() || (age < std::chrono::minutes{1} && age < node.settings().history && age < uptime);
}

Work start_lead(const Node& node, const protocol::Call& call, const protocol::Account& account,
                const Respond& respond) {
  const protocol::Part& part = call.lead().part();
  protocol::Call watch = call;
  watch.set_watch(part.job().id());
  if (known_job(node, call, watch.watch()) ||
      !would_be_remembered(node, std::chrono::milliseconds{call.lead().age_ms()}))
    return watch_job(node, watch, respond);
  Result<Lease> cores = part.ranks() > 0 ? node.cores.take(part) : Lease{};
  if (!cores) return answer_now(respond, refusal_by(node, cores.error()));
  protocol::Record record;
  *record.mutable_account() = account;
  *record.mutable_part() = part;
  return watch_lead(node, node.launches.start(std::move(record), std::move(*cores), call.lead().assignment()), respond);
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
  if (!lease) return answer_now(respond, refusal_by(node, lease.error()));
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
  return admit_part(
      node, call, call.start(), caller, respond, [&node, call, respond](const protocol::Account& account) {
        return start_once(
            node, call.start(), [&node, call, account, respond] { return start_member(node, call, account, respond); },
            [&node, call, respond](std::shared_ptr<Job> job) {
              return std::make_shared<StartReport>(node, std::move(job), call, respond);
            });
      });
}

Work lead_job(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  const protocol::Part& part = call.lead().part();
  const auto resume = [&node, respond](std::shared_ptr<Job> job) { return watch_lead(node, std::move(job), respond); };
  const std::shared_ptr<Job> running = node.jobs.find(part.job().id());
  if (running && running->record().part().attempt() == part.attempt()) return resume(running);
  if (!running && known_job(node, call, part.job().id())) return start_lead(node, call, call.account(), respond);
  return admit_part(node, call, part, caller, respond,
                    [&node, call, respond, resume](const protocol::Account& account) {
                      return start_once(
                          node, call.lead().part(),
                          [&node, call, account, respond] { return start_lead(node, call, account, respond); }, resume);
                    });
}

}  // namespace mpid

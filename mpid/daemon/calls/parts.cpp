// The calls that reserve and start this node's part of a job which another node took, or which had to wait.
#include <utility>

#include "mpid/daemon/calls/serve.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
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

// Reports the supervisor's start or failure. If it fails before it reaches its lead, only this daemon knows the cause.
Work report_start(const std::shared_ptr<Job>& job, const protocol::Call& call, const Respond& respond) {
  auto report = [job, respond, watch = call.watch_start(), told = false]() mutable {
    if (job->has_ended()) {
      const std::string& reason = job->info().result().reason();
      respond(reason.empty() ? done() : refusal(Error{reason}));
    } else if (job->phase() == Job::Phase::supervised && !std::exchange(told, true)) {
      protocol::Answer answer = done();
      answer.set_more(watch);
      respond(answer);
    }
  };
  report();
  return job->observe(report);
}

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

  protocol::Record record;
  record.set_role(protocol::Assignment::MEMBER);
  *record.mutable_account() = account;
  *record.mutable_part() = part;
  record.mutable_part()->clear_lead();
  const std::shared_ptr<Job> job = node.jobs.add(std::move(record), std::move(*cores));
  job->start(std::move(assignment), Fd{});
  return report_start(job, call, respond);
}

// The call is repeated after a restart of either daemon. The remains of the first attempt must be gone before a second
// starts.
Work start_member_once(const Node& node, const protocol::Call& call, const protocol::Account& account,
                       const Respond& respond) {
  const std::string& id = call.start().job().id();
  if (!node.jobs.has_traces_of(id)) return start_member(node, call, account, respond);
  if (const std::shared_ptr<Job> earlier = node.jobs.find(id); earlier && earlier->phase() <= Job::Phase::supervised) {
    return report_start(earlier, call, respond);
  }
  const auto later = std::make_shared<std::pair<Timer, Work>>(node.loop, nullptr);
  later->first.start(std::chrono::milliseconds{100}, [&node, &next = later->second, call, account, respond] {
    next = start_member_once(node, call, account, respond);
  });
  return later;
}

Work queue_for_cores(const Node& node, const protocol::Part& part, const Respond& respond) {
  const auto report = [respond](bool granted) {
    protocol::Answer answer;
    answer.set_more(true);
    answer.set_granted(granted);
    respond(answer);
  };
  const Result<Lease> lease = node.cores.reserve(part, [report] { report(true); });
  if (!lease) {
    respond(refusal_by(node, lease.error()));
    return nullptr;
  }
  report((*lease)->granted);
  return *lease;
}

}  // namespace

Work reserve_part(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  return admit_part(node, call, call.reserve(), caller, respond,
                    [&node, part = call.reserve(), respond](const protocol::Account& /*account*/) {
                      return queue_for_cores(node, part, respond);
                    });
}

Work start_part(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  return admit_part(node, call, call.start(), caller, respond,
                    [&node, call, respond](const protocol::Account& account) {
                      return start_member_once(node, call, account, respond);
                    });
}

}  // namespace mpid

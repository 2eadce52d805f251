// A node's part in a job that another node took, or that had to wait.
#include "mpid/base/text.hpp"
#include "mpid/daemon/calls/serve.hpp"
#include "mpid/daemon/jobs/accounts.hpp"

namespace mpid {
namespace {

using Admitted = std::function<Work(const protocol::Account&)>;

protocol::Answer refusal_by(const Node& node, const Error& why) {
  return refusal(why.context("node {} refuses the job", node.settings().name));
}

// A job that already has its place in the queue is not turned away by a later drain.
Result<void> check_part(const Node& node, const protocol::Part& part, const protocol::Account& account) {
  if (!is_job_id(part.job().id()) || part.ranks() == 0) return Error{"the request is malformed"};
  if (const protocol::NodeState state = node.own_state(); state.drained() && !node.cores.has(part.job().id())) {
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

Work start_member(const Node& node, const protocol::Part& part, const protocol::Account& account,
                  const Respond& respond) {
  // A daemon that was killed before it could record a held job's release goes through the launch again.
  if (node.jobs.find(part.job().id())) {
    respond(done());
    return nullptr;
  }
  Result<Lease> cores = node.cores.take(part);
  if (!cores) {
    respond(refusal_by(node, cores.error()));
    return nullptr;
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
  return job->observe([job, respond] {
    if (job->info().started_ms() != 0) return respond(done());
    if (job->has_ended()) respond(refusal(Error{job->info().result().reason()}));
  });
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
                    [&node, part = call.start(), respond](const protocol::Account& account) {
                      return start_member(node, part, account, respond);
                    });
}

}  // namespace mpid

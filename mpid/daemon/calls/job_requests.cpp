#include <csignal>
#include <map>

#include "mpid/daemon/calls/serve.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/tree/ask_all.hpp"
#include "mpid/daemon/tree/job_tree.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

Result<protocol::JobInfo> own_job(const Node& node, const protocol::Account& account, const std::string& id) {
  Result<protocol::JobInfo> job = node.jobs.describe(id);
  if (!job) return job;
  if (Result<void> allowed = check_owner(account, *job); !allowed) return allowed.error();
  return job;
}

protocol::Answer showing(const protocol::JobInfo& job) {
  protocol::Answer answer;
  *answer.mutable_reply()->mutable_jobs()->add_jobs() = job;
  return answer;
}

protocol::Answer with_result(const protocol::JobInfo& job) {
  protocol::Answer answer;
  *answer.mutable_result() = job.result();
  return answer;
}

// A job that is being cancelled gets no relay: its result is about to come.
void answer_if_known(const Node& node, const Job& job, const Respond& respond) {
  if (job.has_ended()) return respond(with_result(job.info()));
  if (!job.port() || job.record().has_cancel()) return;
  if (job.port() == 0U || job.record().part().lead().job_key().empty()) {
    return respond(refusal(make_error("job {} can be followed only on node {}", job.id(), node.settings().name)));
  }
  protocol::Answer answer;
  *answer.mutable_lead() = job.record().part().lead();
  answer.mutable_lead()->set_address(node.mesh.own_address());
  respond(answer);
}

}  // namespace

Work show_job(const Node& node, const std::string& id, const Respond& respond) {
  const Result<protocol::JobInfo> job = node.jobs.describe(id);
  if (!job || job->state() != protocol::JobInfo::RUNNING) {
    respond(job ? showing(*job) : refusal(job.error()));
    return nullptr;
  }
  protocol::Call call;
  call.set_usage(id);
  const protocol::Tree nodes_up = tree_of(*job, node.settings().tree_width, std::bind_front(&Mesh::is_up, &node.mesh));
  return ask_all(node, nodes_up, call, [job = *job, respond](const std::vector<protocol::Answer>& answers) {
    std::map<std::string, protocol::NodeUsage> usage;
    for (const protocol::Answer& answer : answers) usage[answer.usage().node()] = answer.usage();
    protocol::JobInfo shown = job;
    for (const protocol::JobNode& member : job.nodes()) {
      if (usage.contains(member.name())) *shown.mutable_result()->add_usage() = usage[member.name()];
    }
    respond(showing(shown));
  });
}

// To cancel a job that has ended is no error: the caller could not have known.
Work cancel_job(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  const Result<protocol::JobInfo> info = own_job(node, call.account(), call.request().cancel_job());
  if (const std::shared_ptr<Job> job = info ? node.jobs.find(info->id()) : nullptr) {
    protocol::Cancel cancel;
    cancel.set_exit_status(protocol::exit_status::of_signal(SIGTERM));
    cancel.set_cancelled(true);
    cancel.set_reason(fmt::format("job {} was cancelled by {} on node {}", job->id(),
                                  describe_user(call.account().uid(), call.account().name()), caller));
    call.account().uid() == 0 ? job->cancel_with_node_grace(cancel) : job->cancel(cancel);
  }
  respond(info ? done() : refusal(info.error()));
  return nullptr;
}

Work signal_job(const Node& node, const protocol::Call& call, const Respond& respond) {
  const protocol::SignalJob& request = call.request().signal_job();
  Result<protocol::JobInfo> info = own_job(node, call.account(), request.job());
  if (info && (request.signal() == 0 || request.signal() >= NSIG)) {
    info = make_error("there is no signal {}", request.signal());
  } else if (info && info->state() != protocol::JobInfo::RUNNING) {
    info = make_error("job {} has {}", info->id(), info->has_result() ? "ended" : "not started yet");
  }
  if (info) {
    log_job(LogLevel::info, info->id(), "signal {} from {}", request.signal(),
            describe_user(call.account().uid(), call.account().name()));
    const std::shared_ptr<Job> job = node.jobs.find(info->id());
    job->signal(request.signal());
    if (request.signal() == SIGKILL && call.account().uid() == 0) {  // the ranks' children would have the job's grace
      protocol::Cancel cancel = failure(fmt::format("job {} was killed by SIGKILL from root", job->id()));
      cancel.set_exit_status(protocol::exit_status::of_signal(SIGKILL));
      job->cancel_with_node_grace(cancel);
    }
  }
  respond(info ? done() : refusal(info.error()));
  return nullptr;
}

Work locate_job(const Node& node, const protocol::Call& call, const Respond& respond) {
  const Result<protocol::JobInfo> info = own_job(node, call.account(), call.request().attach().job());
  if (!info || info->has_result()) {
    respond(info ? with_result(*info) : refusal(info.error()));
    return nullptr;
  }
  const std::shared_ptr<Job> job = node.jobs.find(info->id());
  job->ask_for_port();
  answer_if_known(node, *job, respond);
  return job->observe([&node, job, respond] { answer_if_known(node, *job, respond); });
}

}  // namespace mpid

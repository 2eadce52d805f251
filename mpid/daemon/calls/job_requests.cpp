#include <csignal>
#include <map>

#include "mpid/daemon/calls/known_job.hpp"
#include "mpid/daemon/calls/serve.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/tree/ask_all.hpp"
#include "mpid/daemon/tree/job_tree.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

// The nodes are asked for the usage that the result lacks: all of it while the job runs, and what a dead lead never
// got.
Work show_with_usage(const Node& node, const protocol::JobInfo& job, const Respond& respond) {
  std::map<std::string, protocol::NodeUsage> known;
  for (const protocol::NodeUsage& usage : job.result().usage()) known[usage.node()] = usage;
  const protocol::Tree missing = tree_of(job, node.settings().tree_width, [&](const std::string& name) {
    return job.started_ms() != 0 && !known.contains(name) && node.mesh.is_up(name);
  });
  protocol::Call call;
  call.set_usage(job.id());
  return ask_all(node, missing, call, [job, respond](const std::vector<protocol::Answer>& answers) {
    protocol::Answer all;
    protocol::JobInfo& shown = *all.mutable_reply()->mutable_jobs()->add_jobs() = job;
    for (const protocol::Answer& answer : answers) {
      if (answer.has_usage()) *shown.mutable_result()->add_usage() = answer.usage();
    }
    respond(all);
  });
}

Result<void> check_signal(const protocol::JobInfo& job, std::uint32_t signal) {
  if (signal == 0 || signal >= NSIG) return make_error("there is no signal {}", signal);
  if (job.has_array()) return make_error("job {} is an array; name one of its tasks", job.id());
  if (job.state() == protocol::JobInfo::RUNNING) return {};
  return make_error("job {} has {}", job.id(), job.has_result() ? "ended" : "not started yet");
}

}  // namespace

Work show_job(const Node& node, const protocol::Call& call, const Respond& respond) {
  const Result<protocol::JobInfo> job = known_job(node, call, call.request().show_job());
  if (!job) return answer_now(respond, refusal(job.error()));
  const auto show = [&node, job = *job, respond] { return show_with_usage(node, job, respond); };
  if (!is_led_apart(node, call, *job) || job->started_ms() == 0) return show();
  return pass_to_lead(node, call, *job, respond, show);
}

// To cancel a job that has ended is no error: the caller could not have known.
Work cancel_job(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  const Result<protocol::JobInfo> info = own_job(node, call, call.request().cancel_job());
  if (!info) return answer_now(respond, refusal(info.error()));
  protocol::Cancel cancel;
  cancel.set_exit_status(protocol::exit_status::of_signal(SIGTERM));
  cancel.set_cancelled(true);
  cancel.set_reason(fmt::format("job {} was cancelled by {} on node {}", info->id(),
                                describe_user(call.account().uid(), call.account().name()),
                                call.asked_at().empty() ? caller : call.asked_at()));
  const bool hurried = call.account().uid() == 0;
  const auto confirm = [respond] { return answer_now(respond, done()); };
  if (!call.for_lead() && node.detached.describe(info->id())) {
    node.detached.cancel(info->id(), cancel, hurried);
  } else if (is_led_apart(node, call, *info)) {
    return pass_to_lead(node, call, *info, respond, confirm);
  } else if (const std::shared_ptr<Job> job = node.jobs.find(info->id())) {
    hurried ? job->cancel_with_node_grace(cancel) : job->cancel(cancel);
  }
  return confirm();
}

Work signal_job(const Node& node, const protocol::Call& call, const Respond& respond) {
  const protocol::SignalJob& request = call.request().signal_job();
  const Result<protocol::JobInfo> info = own_job(node, call, request.job());
  if (!info) return answer_now(respond, refusal(info.error()));
  const Result<void> sound = check_signal(*info, request.signal());
  if (is_led_apart(node, call, *info)) {
    const Error why =
        sound ? make_error("node {}, which leads job {}, is down", info->lead_node(), info->id()) : sound.error();
    return pass_to_lead(node, call, *info, respond, [respond, why] { return answer_now(respond, refusal(why)); });
  }
  if (!sound) return answer_now(respond, refusal(sound.error()));
  log_job(LogLevel::info, info->id(), "signal {} from {}", request.signal(),
          describe_user(call.account().uid(), call.account().name()));
  const std::shared_ptr<Job> job = node.jobs.find(info->id());
  job->signal(request.signal());
  if (request.signal() == SIGKILL && call.account().uid() == 0) {  // the ranks' children would have the job's grace
    protocol::Cancel cancel = failure(fmt::format("job {} was killed by SIGKILL from root", job->id()));
    cancel.set_exit_status(protocol::exit_status::of_signal(SIGKILL));
    job->cancel_with_node_grace(cancel);
  }
  return answer_now(respond, done());
}

}  // namespace mpid

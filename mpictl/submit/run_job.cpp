#include "mpictl/submit/run_job.hpp"

#include "mpictl/daemon_client.hpp"
#include "mpictl/follow.hpp"
#include "mpictl/slurm/allocation.hpp"
#include "mpictl/submit/batch_hosts.hpp"
#include "mpictl/submit/daemonless_job.hpp"
#include "mpictl/submit/dry_run.hpp"
#include "mpictl/submit/slurm_job.hpp"
#include "mpictl/submit/submitter.hpp"

namespace mpid {
namespace {

constexpr int max_attempts = 5;

Result<int> report(const Result<protocol::JobResult>& result) {
  if (!result) return result.error();
  return report_result(*result);
}

Result<int> detach(const Fd& daemon, const JobRequest& request) {
  protocol::Request question;
  *question.mutable_submit() = request.placement;
  question.mutable_submit()->set_submission(request.submission.SerializeAsString());
  const Result<protocol::Reply> reply = ask_daemon(daemon, std::move(question));
  if (!reply) return reply.error();
  if (reply->has_result()) return report_result(reply->result());
  if (!reply->has_detached()) return Error{"the running mpid is older than this mpictl; restart it"};
  const protocol::JobInfo& job = reply->detached();
  if (!job.waits_for().empty()) print_message(fmt::format("job {} waits for {}", job.id(), job.waits_for()));
  const Result<void> printed = print_output(job.id() + '\n');
  if (!printed) return printed.error().context("job {} runs, but its id could not be printed", job.id());
  return 0;
}

// A job in the foreground needs no record while it waits for others.
Result<void> await_dependencies(protocol::Submit& placement) {
  for (const protocol::Dependency& dependency : placement.after()) {
    const Result<protocol::JobResult> result = await_result(dependency.job(), /*with_output=*/false);
    if (!result) return result.error().context("--after");
    if (result->exit_status() != 0 && !dependency.any_end())
      return make_error("--after: job {} has ended with status {}", dependency.job(), result->exit_status());
  }
  placement.clear_after();
  return {};
}

Result<int> run_through_daemon(Fd daemon, const JobRequest& request, int attempt = 1) {
  protocol::Request question;
  *question.mutable_submit() = request.placement;
  question.mutable_submit()->set_lost_race(attempt > 1);
  const Result<protocol::Reply> reply = ask_daemon(daemon, std::move(question));
  if (!reply) return reply.error();
  if (reply->caller_starts_lead()) return report(run_as_assigned(std::move(daemon), request));
  const std::string& job = reply->accepted();

  Loop loop;
  Result<std::unique_ptr<Submitter>> submitter = Submitter::open(loop);
  if (!submitter) return submitter.error();
  const Result<void> submitted = (*submitter)->submit(std::move(daemon), request.submission, [&] { loop.stop(); });
  if (!submitted) return submitted.error();
  loop.run();
  const Submitter::Outcome outcome = (*submitter)->outcome();
  const protocol::JobResult result = (*submitter)->result_or(fmt::format("the supervisor of job {} is gone", job));
  submitter->reset();

  if (result.lost_race() && outcome.interrupt == 0 && attempt < max_attempts) {
    Result<Fd> again = require_daemon();
    if (again) return run_through_daemon(std::move(*again), request, attempt + 1);
  }
  if (outcome.result || outcome.lead_silent) return report_result(result);
  const Result<protocol::JobResult> recorded =
      outcome.interrupt == 0 ? await_record(job) : await_result(job, /*with_output=*/false);
  if (recorded) return report_result(*recorded);
  if (outcome.interrupt != 0) return report_result(result);
  return recorded.error().context("job {} has no supervisor, and mpid on this node cannot say why", job);
}

}  // namespace

Result<int> run_job(const JobWords& words) {
  Result<JobRequest> request = make_request(words);
  if (!request) return request.error();
  if (request->placement.hosts().empty() && !words.no_daemon) {
    const Result<std::vector<HostEntry>> allocation = batch_hosts();
    if (!allocation) return allocation.error();
    *request->placement.mutable_hosts() = hosts_of(*allocation);
  }
  return run_request(words, std::move(*request));
}

// A daemon would take the ranks out of Slurm's hands, so none is used there.
Result<int> run_request(const JobWords& words, JobRequest request) {
  if (words.dry_run) return print_map(words, std::move(request.placement));
  if (const Result<void> met = words.detach ? Result<void>{} : await_dependencies(request.placement); !met)
    return met.error();
  if (own_slurm_job()) return report(words.no_daemon ? run_without_daemon(request) : run_under_slurm(request));
  Result<Fd> daemon = words.no_daemon ? Fd{} : find_daemon();
  if (!daemon) return daemon.error();
  if (!*daemon) return report(run_without_daemon(request));
  describe_caller(words, request.placement);
  return words.detach ? detach(*daemon, request) : run_through_daemon(std::move(*daemon), request);
}

}  // namespace mpid

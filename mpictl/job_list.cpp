#include "mpictl/job_list.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "mpictl/daemon_client.hpp"
#include "mpictl/own_jobs/job_sockets.hpp"
#include "mpictl/slurm/running_steps.hpp"
#include "mpid/base/text.hpp"
#include "mpid/protocol/array.hpp"

namespace mpid {
namespace {

constexpr std::chrono::seconds time_to_answer{2};
constexpr std::uint64_t pause_between_runs_ms = 2000;

// One that has just ended is no gap.
void add_own_jobs(const protocol::Request& request, protocol::JobList& list) {
  for (const std::string& id : own_job_ids()) {
    const Fd keeper = dial_own_job(id, time_to_answer);
    const Result<protocol::Reply> reply = keeper ? ask_daemon(keeper, request) : protocol::Reply{};
    if (reply) {
      list.MergeFrom(reply->jobs());
    } else if (reply.error().error_number() != ECONNRESET) {
      list.add_gaps(fmt::format("the mpictl of job {} does not answer; it may be stopped", id));
    }
  }
}

void add_slurm_steps(protocol::JobList& list) {
  std::set<std::string> known;
  for (const protocol::JobInfo& job : list.jobs()) known.insert(job.id());
  const protocol::JobList steps = list_slurm_steps();
  list.mutable_gaps()->MergeFrom(steps.gaps());
  for (const protocol::JobInfo& job : steps.jobs()) {
    if (!known.contains(job.id())) *list.add_jobs() = job;
  }
}

// The latest run of the jobs of one name: all that have not ended, and those before them that left no pause.
std::vector<std::string> latest_run(const protocol::JobList& list, const std::string& name, bool also_ended) {
  std::set<std::string_view> all;
  for (const protocol::JobInfo& job : list.jobs()) all.insert(job.id());
  std::vector<std::string> run;
  std::uint64_t end_ms = 0;
  for (const protocol::JobInfo& job : list.jobs()) {
    const bool is_listed_task = task_index_in(job.id()) && all.contains(array_in(job.id()));
    if (job.name() != name || job.uid() != ::getuid() || is_listed_task || (job.ended_ms() != 0 && !also_ended))
      continue;
    if (job.submitted_ms() > end_ms) run.clear();
    run.push_back(job.id());
    end_ms = std::max(end_ms, job.ended_ms() == 0 ? UINT64_MAX : job.ended_ms() + pause_between_runs_ms);
  }
  return run;
}

}  // namespace

Result<protocol::JobList> list_jobs(bool also_ended) {
  protocol::Request request;
  request.mutable_list_jobs()->set_all(also_ended);
  const Result<Fd> daemon = find_daemon();
  if (!daemon) return daemon.error();
  Result<protocol::Reply> reply = *daemon ? ask_daemon(*daemon, request) : protocol::Reply{};
  if (!reply) return reply.error();
  protocol::JobList& list = *reply->mutable_jobs();
  add_own_jobs(request, list);
  add_slurm_steps(list);
  const auto order = [](const protocol::JobInfo* job) {
    return std::pair{job->submitted_ms(), task_index_in(job->id())};
  };
  std::stable_sort(list.mutable_jobs()->pointer_begin(), list.mutable_jobs()->pointer_end(),
                   [&](const auto* a, const auto* b) { return order(a) < order(b); });
  return std::move(list);
}

JobChoice::JobChoice(Options& options) {
  options.positionals("JOB", ids_, "the id of a job, an array or one of its tasks");
  options.values("--name", "TEXT", names_, "also your jobs that were submitted with this --name");
}

Result<std::vector<std::string>> JobChoice::ids(bool also_ended) const {
  if (names_.empty() && ids_.empty()) return Error{"name a JOB by its id, or give --name"};
  if (names_.empty()) return ids_;
  const Result<protocol::JobList> list = list_jobs(/*also_ended=*/true);
  if (!list) return list.error();
  std::vector<std::string> ids = ids_;
  for (const std::string& name : names_) {
    if (name.empty() || latest_run(*list, name, true).empty())
      return make_error("you have no job named {}", in_quotes(name));
    std::ranges::move(latest_run(*list, name, also_ended), std::back_inserter(ids));
  }
  return ids;
}

}  // namespace mpid

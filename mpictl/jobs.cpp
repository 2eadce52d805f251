#include <algorithm>
#include <set>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/job_facts.hpp"
#include "mpictl/display/view.hpp"
#include "mpictl/options.hpp"
#include "mpictl/own_jobs/job_sockets.hpp"
#include "mpictl/slurm/running_steps.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr int most_gaps_shown = 3;
constexpr std::chrono::seconds time_to_answer{2};

std::string as_json(const protocol::JobList& list) {
  Json jobs = Json::array();
  for (const protocol::JobInfo& job : list.jobs()) jobs.push(job_json(job));
  return jobs.text();
}

std::string as_table(const protocol::JobList& list) {
  Table table{{"JOB", "USER", "STATE", "STATUS", "TIME", "RANKS", "NODES", "COMMAND"}};
  for (const protocol::JobInfo& job : list.jobs()) {
    table.push_back({job.id(), user_name(job), state_cell(job),
                     job.ended_ms() != 0 ? Cell{job.result().exit_status()} : Cell{"-"}, run_time(job), job.ranks(),
                     node_ranges(job), job.name().empty() ? job.command() : job.name() + ": " + job.command()});
  }
  std::string text = format_table(table);
  for (int gap = 0; gap < std::min(list.gaps_size(), most_gaps_shown); ++gap) {
    text += fmt::format("Some jobs may be missing: {}\n", printable(list.gaps(gap)));
  }
  if (list.gaps_size() > most_gaps_shown)
    text += fmt::format("The same goes for {} more nodes.\n", list.gaps_size() - most_gaps_shown);
  return text;
}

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

Result<std::string> list_jobs(bool all, bool json) {
  protocol::Request request;
  request.mutable_list_jobs()->set_all(all);
  const Result<Fd> daemon = find_daemon();
  if (!daemon) return daemon.error();
  Result<protocol::Reply> reply = *daemon ? ask_daemon(*daemon, request) : protocol::Reply{};
  if (!reply) return reply.error();
  protocol::JobList& list = *reply->mutable_jobs();
  add_own_jobs(request, list);
  add_slurm_steps(list);
  std::stable_sort(list.mutable_jobs()->pointer_begin(), list.mutable_jobs()->pointer_end(),
                   [](const auto* a, const auto* b) { return a->submitted_ms() < b->submitted_ms(); });
  return json ? as_json(list) : as_table(list);
}

Result<int> run(Arguments arguments) {
  bool all = false;
  bool json = false;
  bool watch = false;
  Options options{"mpictl jobs [--all] [--json] [--watch]",
                  "Lists the jobs of all nodes that are up, and your own that have no daemon, oldest first."};
  options.flag("-a,--all", all, "also those that have ended");
  options.flag("--json", json, "for scripts");
  options.flag("--watch", watch, "refresh each second");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  return show_view([&] { return list_jobs(all, json); }, watch);
}

const Command jobs{"jobs", "List the jobs", run};

}  // namespace
}  // namespace mpid

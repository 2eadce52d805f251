#include <algorithm>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/job_facts.hpp"
#include "mpictl/display/view.hpp"
#include "mpictl/options.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr int most_gaps_shown = 3;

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

Result<std::string> list_jobs(bool all, bool json) {
  protocol::Request request;
  request.mutable_list_jobs()->set_all(all);
  Result<protocol::Reply> reply = ask_daemon(request);
  if (!reply) return reply.error();
  auto& jobs = *reply->mutable_jobs()->mutable_jobs();
  std::stable_sort(jobs.pointer_begin(), jobs.pointer_end(),
                   [](const auto* a, const auto* b) { return a->submitted_ms() < b->submitted_ms(); });
  return json ? as_json(reply->jobs()) : as_table(reply->jobs());
}

Result<int> run(Arguments arguments) {
  bool all = false;
  bool json = false;
  bool watch = false;
  Options options{"mpictl jobs [--all] [--json] [--watch]", "Lists the jobs of all nodes that are up, oldest first."};
  options.flag("-a,--all", all, "also those that have ended");
  options.flag("--json", json, "for scripts");
  options.flag("--watch", watch, "refresh each second");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  return show_view([&] { return list_jobs(all, json); }, watch);
}

const Command jobs{"jobs", "List the jobs", run};

}  // namespace
}  // namespace mpid

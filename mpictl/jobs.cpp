#include <algorithm>

#include "mpictl/display/job_facts.hpp"
#include "mpictl/display/view.hpp"
#include "mpictl/job_list.hpp"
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
                     job.has_array() ? progress_of(job.array()) : node_ranges(job),
                     job.name().empty() ? job.command() : job.name() + ": " + job.command()});
  }
  std::string text = format_table(table);
  for (int gap = 0; gap < std::min(list.gaps_size(), most_gaps_shown); ++gap) {
    text += fmt::format("Some jobs may be missing: {}\n", printable(list.gaps(gap)));
  }
  if (list.gaps_size() > most_gaps_shown)
    text += fmt::format("The same goes for {} more nodes.\n", list.gaps_size() - most_gaps_shown);
  return text;
}

struct Filter {
  Result<void> check() {
    std::vector<std::string> each;
    for (const std::string& list : states) {
      for (const std::string_view word : split(list, ",")) each.push_back(lowercase(word));
    }
    states = each;
    for (const std::string& state : states) {
      int known = 0;
      while (known < protocol::JobInfo::State_ARRAYSIZE &&
             state_name(static_cast<protocol::JobInfo::State>(known)) != state)
        ++known;
      if (known == protocol::JobInfo::State_ARRAYSIZE)
        return make_error("--state: {} is not waiting, running, succeeded, failed or cancelled", in_quotes(state));
      also_ended |= known > protocol::JobInfo::RUNNING;
    }
    return {};
  }

  bool passes(const protocol::JobInfo& job) const {
    const auto has = [](const std::vector<std::string>& wanted, const std::string& value) {
      return wanted.empty() || std::ranges::count(wanted, value) > 0;
    };
    return (has(users, user_name(job)) || has(users, std::to_string(job.uid()))) && has(names, job.name()) &&
           has(states, state_name(job.state()));
  }

  bool also_ended = false;
  std::vector<std::string> users;
  std::vector<std::string> names;
  std::vector<std::string> states;
};

Result<std::string> view(const Filter& filter, bool json) {
  Result<protocol::JobList> list = list_jobs(filter.also_ended);
  if (!list) return list.error();
  auto& jobs = *list->mutable_jobs();
  jobs.erase(std::remove_if(jobs.begin(), jobs.end(), [&](const auto& job) { return !filter.passes(job); }),
             jobs.end());
  return json ? as_json(*list) : as_table(*list);
}

Result<int> run(Arguments arguments) {
  Filter filter;
  bool json = false;
  bool watch = false;
  Options options{"mpictl jobs [--all] [--user USER] [--name TEXT] [--state STATE] [--json] [--watch]",
                  "Lists the jobs of all nodes that are up, and your own that have no daemon, oldest first."};
  options.flag("-a,--all", filter.also_ended, "also those that have ended");
  options.values("-u,--user", "USER", filter.users, "only this user's");
  options.values("--name", "TEXT", filter.names, "only those of this name");
  options.values("--state", "STATE", filter.states,
                 "only those that are waiting, running, succeeded, failed or cancelled");
  options.flag("--json", json, "for scripts");
  options.flag("--watch", watch, "refresh each second");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  if (Result<void> checked = filter.check(); !checked) return checked.error();
  return show_view([&] { return view(filter, json); }, watch);
}

const Command jobs{"jobs", "List the jobs", run};

}  // namespace
}  // namespace mpid

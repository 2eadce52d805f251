#include "mpictl/slurm/running_steps.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "mpictl/own_jobs/job_sockets.hpp"
#include "mpictl/slurm/allocation.hpp"
#include "mpictl/slurm/commands.hpp"
#include "mpid/base/host_names.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/launch/job_id.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_program_bytes = 64;
constexpr const char* moved_variable = "MPID_MOVED_TO_JOB";

// A line is "NODES PROGRAM (RANKS ranks, ID)".
std::optional<protocol::JobInfo> job_in(std::string_view line) {
  const std::size_t name = line.find(' ');
  const std::size_t facts = line.rfind(" (");
  if (facts == std::string_view::npos || facts <= name) return std::nullopt;
  const std::vector<std::string_view> words = split(line.substr(facts), " (),");
  if (words.size() != 3 || !slurm_job_in(words[2])) return std::nullopt;
  const Result<std::uint64_t> ranks = parse_number(words[0], 1, UINT32_MAX);
  if (!ranks) return std::nullopt;
  protocol::JobInfo job = own_job(std::string{words[2]});
  job.set_state(protocol::JobInfo::RUNNING);
  job.set_command(std::string{line.substr(name + 1, facts - name - 1)});
  job.set_ranks(static_cast<std::uint32_t>(*ranks));
  job.set_submitted_ms(time_ms_in(job.id()));
  job.set_started_ms(job.submitted_ms());
  for (const std::string_view pattern : split_host_list(line.substr(0, name))) {
    const Result<std::vector<std::string>> nodes = expand_host_names(pattern);
    for (const std::string& node : nodes ? *nodes : std::vector<std::string>{}) job.add_nodes()->set_name(node);
  }
  return job;
}

// This process may run in another job, whose variables srun would take for options.
std::vector<std::string> environment_outside_slurm() {
  std::vector<std::string> entries{fmt::format("{}=1", moved_variable)};
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view entry = *each;
    if (entry.starts_with("SLURM_CONF") || !(entry.starts_with("SLURM_") || entry.starts_with("SRUN_")))
      entries.emplace_back(entry);
  }
  return entries;
}

}  // namespace

std::string step_name(const std::string& program, std::uint32_t ranks, const std::string& job) {
  return fmt::format("{} ({} rank{}, {})", printable(program.substr(program.rfind('/') + 1, max_program_bytes)), ranks,
                     ranks == 1 ? "" : "s", job);
}

protocol::JobList list_slurm_steps() {
  protocol::JobList list;
  if (slurm_settings_path().empty()) return list;
  const Result<std::string> text =
      ask_slurm(fmt::format("squeue --steps --user={} --noheader --format='%N %j'", ::getuid()));
  if (!text) {
    list.add_gaps(text.error().message());
    return list;
  }
  std::map<std::string, protocol::JobInfo> jobs;
  for (const std::string_view line : split(*text, "\n")) {
    std::optional<protocol::JobInfo> job = job_in(line);
    if (!job) continue;
    const auto [entry, is_first_step] = jobs.try_emplace(job->id(), *job);
    if (!is_first_step) entry->second.mutable_nodes()->MergeFrom(job->nodes());
  }
  for (auto& [id, job] : jobs) *list.add_jobs() = std::move(job);
  return list;
}

Result<void> move_to_slurm_job(Arguments words) {
  const auto id = std::ranges::find_if(words, [](const std::string& word) { return slurm_job_in(word).has_value(); });
  if (id == words.end() || dial_own_job(*id)) return {};
  if (std::getenv(moved_variable) != nullptr)
    return make_error("job {} was started outside its allocation's first node; give this command where it was", *id);
  const protocol::JobList running = list_slurm_steps();
  if (std::ranges::count(running.jobs(), *id, &protocol::JobInfo::id) == 0) return {};
  const ExecList command =
      srun_of_mpictl({fmt::format("--jobid={}", slurm_job_in(*id).value_or(0)), "--quiet", "--nodes=1", "--ntasks=1",
                      "--relative=0", "--input=none", "--job-name=mpictl"},
                     words);
  ::execvpe("srun", command.pointers(), ExecList{environment_outside_slurm()}.pointers());
  return errno_error("srun");
}

}  // namespace mpid

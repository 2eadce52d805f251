#include "mpictl/mpiexec/mpiexec.hpp"

#include <algorithm>
#include <cstdlib>

#include "mpictl/mpiexec/flags.hpp"
#include "mpictl/submit/run_job.hpp"
#include "mpid/base/build_info.hpp"
#include "mpid/base/host_names.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr const char* help_opening =
    R"(Runs a program as a job, with the flags of Open MPI and Hydra. Each takes one dash or two.

Usage: mpiexec [FLAG...] PROGRAM [ARG...] [: [FLAG...] PROGRAM [ARG...]]...

Options:
)";

constexpr const char* help_ending = R"(
Without hosts the job runs on the nodes that Slurm, PBS, LSF or Grid Engine has allocated, or else on this node.
Streams, signals and the exit status are those of mpictl submit.

Examples:
  mpiexec -n 64 ./app < in
  mpirun --hostfile hosts --map-by ppr:8:node -x OMP_NUM_THREADS=4 ./app
)";

Result<Arguments> read_flags(Arguments arguments, Translation& translation) {
  while (!arguments.empty() && arguments[0].size() > 1 && arguments[0][0] == '-' && arguments[0] != "--") {
    const Result<Arguments> rest = read_flag(arguments, translation);
    if (!rest) return rest;
    arguments = *rest;
  }
  return arguments;
}

// Ranks fill the hosts in order, so the host lists of the programs can be joined into one.
Result<void> join_hosts(Translation& translation) {
  const std::vector<std::string>& hosts = translation.hosts_of_program;
  const auto unnamed = static_cast<std::size_t>(std::count(hosts.begin(), hosts.end(), ""));
  if (unnamed == hosts.size()) return {};
  if (unnamed == hosts.size() - 1 && !hosts[0].empty()) {
    translation.job.hosts = hosts[0];
    return {};
  }
  std::vector<std::string> entries;
  for (std::size_t program = 0; program < hosts.size(); ++program) {
    const std::string& host = hosts[program];
    const auto earlier = hosts.begin() + static_cast<std::ptrdiff_t>(program);
    const bool returns =
        program > 0 && hosts[program - 1] != host && std::find(hosts.begin(), earlier, host) != earlier;
    if (split_host_list(host).size() != 1 || returns) {
      return Error{"-host after ':' needs one host for each program, and the programs of one host next to each other"};
    }
    const std::string ranks = translation.job.programs[program].ranks.value_or("1");
    entries.push_back(fmt::format("{}:{}", split_host_and_number(host).host, ranks));
  }
  translation.job.hosts = join(entries, ",");
  return {};
}

void add_defaults(JobWords& job) {
  if (const char* timeout = std::getenv("MPIEXEC_TIMEOUT"); !job.timeout && timeout != nullptr && *timeout != '\0') {
    job.timeout = timeout;
  }
  job.from_mpiexec = true;
}

}  // namespace

Result<int> run_mpiexec(Arguments arguments) {
  Translation translation;
  for (std::optional<Arguments> next = arguments; next;) {
    translation.job.programs.emplace_back();
    translation.hosts_of_program.emplace_back();
    const Result<Arguments> command = read_flags(*next, translation);
    if (!command) return command.error();
    if (translation.wants_help) return print_and_succeed(help_opening + describe_flags() + help_ending);
    if (translation.wants_version) return print_and_succeed(fmt::format("mpiexec (mpid) {}\n", build_info::version));
    const Result<std::optional<Arguments>> rest = take_command(*command, translation.program());
    if (!rest) return rest.error();
    next = *rest;
  }
  if (const Result<void> joined = join_hosts(translation); !joined) return joined.error();
  add_defaults(translation.job);
  for (const std::string& warning : translation.warnings) print_message("warning: " + warning);
  return run_job(translation.job);
}

}  // namespace mpid

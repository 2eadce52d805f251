#include "mpictl/submit/job_words.hpp"

#include <algorithm>

#include "mpictl/options.hpp"

namespace mpid {
namespace {

constexpr const char* usage = "mpictl submit [OPTION...] PROGRAM [ARG...] [: -n N PROGRAM [ARG...]]...";

constexpr const char* epilogue =
    R"(Options end at PROGRAM. After a colon, -n, --chdir and --env are for that program alone.
After "-- PROGRAM" a colon is an ordinary argument.

Examples:
  mpictl submit -n 64 ./app < in
  mpictl submit --hosts node[01-04] --per-node 32 --timeout 2h ./app
  mpictl submit -n 1 ./manager : -n 7 ./worker
  mpictl submit -n 8 --detach --output run-%j.%r ./app
  mpictl submit --array 1-50%8 --output case-%a.out ./case.sh

Exit status: that of the first rank to fail, or 128 plus its signal; 124 after --timeout;
125 if mpid refused or ended the job; 126 or 127 if the program cannot be run or found.)";

Result<Arguments> read_job_options(Arguments arguments, JobWords& job, ProgramWords& first) {
  Options options{usage, "Runs a program as a job, and waits for it.", epilogue};
  options.value("-n", "N", first.ranks, "Ranks; default: 1, or one per slot of the hosts named");
  options.value("--hosts", "LIST", job.hosts, "Such as n1,n2:4,node[03-08],@group");
  options.value("--hostfile", "FILE", job.hostfile, "In the form of Open MPI, Hydra or PBS");
  options.value("--exclude", "LIST", job.excluded, "Hosts to pass over");
  options.value("--per-node", "N", job.per_node, "Ranks on each node");
  options.value("--cores-per-rank", "N", job.cores_per_rank, "Default: OMP_NUM_THREADS if set, else 1");
  options.value("--gpus-per-rank", "N", job.gpus_per_rank, "Give each rank the N GPUs nearest its cores");
  options.flag("--cyclic", job.cyclic, "Deal ranks round the nodes; default: node by node");
  options.value("--bind", "core|numa|none", job.binding,
                "Default: core if the job fills the free cores or states its cores per rank");
  options.flag("--report-bindings", job.report_bindings, "Print the CPUs and GPUs of each rank");
  options.flag("--dry-run", job.dry_run, "Print each rank's node, CPUs and GPUs, and run nothing");
  options.value("--topology", "FILE", job.topology, "For --dry-run: hwloc's XML or synthetic description of the nodes");
  options.flag("--json", job.json, "For --dry-run: print for scripts");
  options.flag("--dedicated", job.dedicated, "Wait for free cores and GPUs, and keep later jobs off them");
  options.value("--stdin", "RANK|all|none", job.input, "Who reads standard input; default: 0");
  options.flag("--label", job.label, "Start each line of output with [RANK]");
  options.value("--output", "PATTERN", job.output, "Write to files; %j is the job, %r the rank, %a the array's index");
  options.flag("--append", job.append, "Add to the output files; default: empty them first");
  options.value("--memory", "SIZE", job.memory, "The limit on each node, such as 200G");
  options.value("--timeout", "DURATION", job.timeout, "End the job after this long, such as 90s or 1h30m");
  options.value("--signal", "SIG@DURATION", job.warning,
                "Signal the ranks this long before the timeout, such as USR1@5m");
  options.value("--name", "TEXT", job.name, "What mpictl jobs shows");
  options.value("--chdir", "DIR", job.directory, "The ranks' working directory");
  options.values("--env", "NAME=VALUE", job.environment, "Set a variable for the ranks");
  options.flag("--detach", job.detach, "Print the job's id and return; output goes to mpid-%j.out");
  options.value("--array", "INDICES", job.array,
                "A detached job for each index, such as 1-50, or 1-50%8 for 8 at a time");
  options.values("--after", "JOB", job.after, "Start only when that job has succeeded");
  options.values("--after-any", "JOB", job.after_any, "Start only when that job has ended, in whatever way");
  options.flag("--check", job.check, "End the job at the program's first mistake in its use of MPI");
  options.value("--profile", "FILE", job.profile, "Where the time goes: NAME.html, NAME.json, or - for a table");
  options.value("--trace", "FILE", job.trace, "Write a timeline of the MPI calls, for Perfetto");
  options.flag("--no-daemon", job.no_daemon, "Run on this machine, as a child of the caller");
  options.values("--set", "KEY=VALUE", job.settings, "A job setting; mpictl config lists them");
  return options.parse_leading(arguments);
}

Result<Arguments> read_program_options(Arguments arguments, ProgramWords& program) {
  Options options{usage, "The options of a program that follows a colon."};
  options.value("-n", "N", program.ranks, "Ranks; default: 1");
  options.value("--chdir", "DIR", program.directory, "Their working directory");
  options.values("--env", "NAME=VALUE", program.environment, "Set a variable for them");
  Result<Arguments> rest = options.parse_leading(arguments);
  if (!rest) return rest.error().context("after ':', where only -n, --chdir and --env may stand");
  return rest;
}

}  // namespace

Result<std::optional<Arguments>> take_command(Arguments arguments, ProgramWords& program) {
  const bool literal = !arguments.empty() && arguments[0] == "--";
  if (literal) arguments = arguments.subspan(1);
  const auto end = literal ? arguments.end() : std::find(arguments.begin(), arguments.end(), ":");
  program.command.assign(arguments.begin(), end);
  if (program.command.empty()) return Error{"a program to run is missing; see --help"};
  return end == arguments.end() ? std::nullopt : std::optional{Arguments{end + 1, arguments.end()}};
}

Result<JobWords> read_submit_arguments(Arguments arguments) {
  JobWords job;
  for (std::optional<Arguments> next = arguments; next;) {
    ProgramWords& program = job.programs.emplace_back();
    const Result<Arguments> command =
        job.programs.size() == 1 ? read_job_options(*next, job, program) : read_program_options(*next, program);
    if (!command) return command.error();
    const Result<std::optional<Arguments>> rest = take_command(*command, program);
    if (!rest) return rest.error();
    next = *rest;
  }
  if (job.array) job.detach = job.dedicated = true;
  return job;
}

}  // namespace mpid

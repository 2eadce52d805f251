#include "mpictl/mpiexec/mpiexec.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "mpictl/mpiexec/flags.hpp"
#include "mpictl/mpiexec/parameters.hpp"
#include "mpictl/mpiexec/sections.hpp"
#include "mpictl/mpiexec/streams.hpp"
#include "mpictl/mpiexec/variables.hpp"
#include "mpictl/mpiexec/word_files.hpp"
#include "mpictl/submit/inheritance.hpp"
#include "mpictl/submit/run_job.hpp"
#include "mpid/base/build_info.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/blocking_io.hpp"

namespace mpid {
namespace {

constexpr const char* help_opening =
    R"(Runs a program as a job, with the flags of Open MPI, Hydra and Intel MPI. Each takes one dash or two.

Usage: mpiexec [FLAG...] PROGRAM [ARG...] [: [FLAG...] PROGRAM [ARG...]]...

)";

constexpr const char* help_ending = R"(
A LEVEL is hwthread, core, l1cache, l2cache, l3cache, numa or socket.
Without hosts the job runs on the nodes that Slurm, PBS, LSF or Grid Engine has allocated, or else on this node.
Streams, signals and the exit status are those of mpictl submit.

Examples:
  mpiexec -n 64 ./app < in
  mpirun --hostfile hosts --map-by ppr:8:node -x OMP_NUM_THREADS=4 ./app
)";

void begin_program(Translation& translation) {
  translation.job.programs.emplace_back();
  translation.programs.emplace_back();
}

// Flags that no program follows are left for the next words.
Result<void> read_programs(Arguments arguments, Translation& translation) {
  for (std::optional<Arguments> next = arguments; next && !next->empty();) {
    if (!translation.job.programs.back().command.empty()) begin_program(translation);
    const Result<Arguments> command = read_flags(*next, translation);
    if (!command) return command.error();
    if (command->empty() || translation.wants_help || translation.wants_version) return {};
    if (command->front() == ":" && translation.programs.size() == 1) {
      next = command->subspan(1);
      continue;
    }
    const Result<std::optional<Arguments>> rest = take_command(*command, translation.job.programs.back());
    if (!rest) return rest.error();
    next = *rest;
  }
  return {};
}

Result<void> read_file_of_programs(Translation& translation) {
  const std::string path = *std::exchange(translation.file_of_programs, std::nullopt);
  if (!translation.job.programs[0].command.empty())
    return make_error("{} has the job's programs, so the command line may have none", printable(path));
  const Result<std::vector<WordLine>> lines = read_word_file(path);
  if (!lines) return lines.error();
  for (const auto& [place, words] : *lines) {
    Result<void> read = read_programs(words, translation);
    if (translation.file_of_programs) read = Error{"such a file cannot name another"};
    if (!read) return read.error().context("{}", place);
  }
  return {};
}

Result<void> look_in_search_path(const std::string& folders, std::string& program) {
  for (const std::string_view folder :
       split(program.find('/') == std::string::npos ? folders : std::string_view{}, ":")) {
    const Result<std::string> path = absolute_path(fmt::format("{}/{}", folder, program));
    if (!path) return path.error();
    if (::access(path->c_str(), X_OK) < 0) continue;
    program = *path;
    break;
  }
  return {};
}

Result<void> shape_programs(const Translation& translation, protocol::Submission& submission) {
  auto program = submission.mutable_programs()->begin();
  for (const ProgramFlags& flags : translation.programs) {
    const std::string folders = flags.search_path.value_or(translation.programs[0].search_path.value_or(""));
    if (Result<void> found = look_in_search_path(folders, *program->mutable_command(0)); !found) return found;
    program->set_inherits_little(flags.inherited || translation.inherited);
    const std::string names = flags.inherited.value_or(translation.inherited.value_or(""));
    for (const std::string_view name : split(names, ", ")) program->add_inherited(std::string{name});
    ++program;
  }
  const std::string networks = translation.networks.value_or("");
  for (const std::string_view network : split(networks, ", ")) submission.add_networks(std::string{network});
  const std::string size = lowercase(translation.universe_size.value_or("system"));
  if (size == "system") return {};
  const Result<std::uint64_t> ranks = size == "infinite" ? 1 : parse_number(size, 1, max_job_ranks);
  if (!ranks) return ranks.error().context("-usize");
  submission.set_universe_size(static_cast<std::uint32_t>(*ranks));
  return {};
}

Result<JobRequest> translate(Translation& translation) {
  read_flag_variables(translation);
  choose_transports(translation);
  const bool has_policy = translation.map_by || translation.bind_to || translation.cpu_set || translation.rankfile ||
                          translation.job.cores_per_rank;
  const Result<Policy> policy = read_policies(translation);
  if (!policy) return policy.error();
  Result<JobRequest> request = make_request(translation.job);
  if (!request) return request;
  protocol::Submit& placement = request->placement;
  placement.MergeFrom(policy->placement);
  Result<void> done =
      has_policy ? Result<void>{} : read_intel_pinning(translation, placement.cores_per_rank(), placement);
  if (done) done = add_sections(translation, *policy, *request);
  if (done) done = shape_programs(translation, request->submission);
  if (done) done = shape_streams(translation, *request->submission.mutable_streams());
  if (!done) return done.error();
  return request;
}

Result<void> report_pid(const std::string& where) {
  const std::string line = fmt::format("{}\n", ::getpid());
  if (where == "-" || where == "+") return write_blocking(where == "-" ? STDOUT_FILENO : STDERR_FILENO, line);
  const Fd file{::open(where.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (!file) return errno_error("{}", printable(where));
  return write_blocking(file.get(), line);
}

}  // namespace

Result<int> run_mpiexec(Arguments arguments) {
  Translation translation{.job = {.from_mpiexec = true}};
  begin_program(translation);
  Result<void> read = read_parameter_variables(translation);
  if (read) read = read_programs(arguments, translation);
  if (translation.wants_help) return print_and_succeed(help_opening + describe_flags() + help_ending);
  if (translation.wants_version) return print_and_succeed(fmt::format("mpiexec (mpid) {}\n", build_info::version));
  if (read && translation.file_of_programs) read = read_file_of_programs(translation);
  if (!read) return read.error();
  if (translation.job.programs.back().command.empty()) return Error{"a program to run is missing; see --help"};
  Result<JobRequest> request = translate(translation);
  if (!request) return request.error();
  for (const std::string& warning : translation.warnings) print_message("warning: " + warning);
  if (const Result<void> told = translation.pid_file ? report_pid(*translation.pid_file) : Result<void>{}; !told)
    return told.error().context("-report-pid");
  return run_request(translation.job, std::move(*request));
}

}  // namespace mpid

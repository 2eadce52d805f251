#include "libmpi/dynamic/spawn.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "libmpi/dynamic/environment.hpp"
#include "libmpi/dynamic/own_jobs.hpp"
#include "libmpi/dynamic/port.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"
#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid::dynamic {
namespace {

constexpr std::size_t max_hostfile_bytes = std::size_t{4} << 20;
constexpr std::int64_t max_soft_ranks = 1 << 20;

std::string absolute(std::string_view path) {
  return path.starts_with('/') ? std::string{path} : fmt::format("{}/{}", working_directory(), path);
}

bool is_program(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

// Searches the folders of the hint `path`, and then our own directory. A program that is not found is left to the
// launcher, which looks in PATH or, for a name with a slash, in the new world's directory.
std::string locate(const std::string& program, const attached::Info& hints) {
  if (program.starts_with('/')) return program;
  const std::string* path = hints.find("path");
  std::vector<std::string_view> folders = path != nullptr ? split(*path, ":") : std::vector<std::string_view>{};
  folders.emplace_back(".");
  for (const std::string_view folder : folders) {
    std::string candidate = absolute(folder == "." ? program : fmt::format("{}/{}", folder, program));
    if (is_program(candidate)) return candidate;
  }
  return program;
}

// "2:10:2,7" is 2, 4, 6, 7, 8 and 10. Numbers outside 1 to `most` are left out, as MPI says.
std::vector<std::uint32_t> soft_counts(const std::string& hint, int most) {
  std::vector<bool> is_allowed(std::min<std::int64_t>(most, max_soft_ranks) + 1);
  for (const std::string_view triplet : split(hint, ", ")) {
    std::vector<std::int64_t> numbers;
    for (const std::string_view text : split(triplet, ":")) {
      int number = 0;
      const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
      if (error != std::errc{} || end != text.end())
        fail(ErrorCode::info_value, "soft: {} is no number", in_quotes(text));
      numbers.push_back(number);
    }
    const std::int64_t step = numbers.size() == 3 ? numbers[2] : 1;
    if (numbers.empty() || numbers.size() > 3 || step == 0)
      fail(ErrorCode::info_value, "soft: {} is not A, A:B or A:B:STEP", in_quotes(triplet));
    const std::int64_t last = numbers[numbers.size() > 1 ? 1 : 0];
    for (std::int64_t count = 1; count < std::ssize(is_allowed); ++count) {
      const bool is_between = step > 0 ? numbers[0] <= count && count <= last : last <= count && count <= numbers[0];
      if (is_between && (count - numbers[0]) % step == 0) is_allowed[count] = true;
    }
  }
  std::vector<std::uint32_t> counts;
  for (std::uint32_t count = 1; count < is_allowed.size(); ++count) {
    if (is_allowed[count]) counts.push_back(count);
  }
  if (counts.empty()) fail(ErrorCode::spawn, "soft: {} allows no number from 1 to {}", in_quotes(hint), most);
  return counts;
}

// Without a supervisor, the universe is this machine.
void settle_counts(std::vector<wire::SpawnProgram>& programs) {
  std::uint32_t free = p2p::welcome().universe_size - 1;
  for (wire::SpawnProgram& program : programs) {
    const auto beyond = std::ranges::upper_bound(program.counts, free);
    if (!program.counts.empty()) program.ranks = beyond == program.counts.begin() ? *beyond : *(beyond - 1);
    free -= std::min(free, program.ranks);
  }
}

void take_counts(const std::string& answer, std::vector<wire::SpawnProgram>& programs) {
  const std::vector<std::string_view> counts = split(answer, " ");
  for (std::size_t program = 0; program < std::min(counts.size(), programs.size()); ++program) {
    if (const Result<std::uint64_t> ranks = parse_number(counts[program], 1, programs[program].ranks))
      programs[program].ranks = static_cast<std::uint32_t>(*ranks);
  }
}

}  // namespace

wire::SpawnProgram plan_program(std::vector<std::string> command, int ranks, const attached::Info& hints) {
  if (ranks <= 0) fail(ErrorCode::arg, "cannot start {} processes of {}", ranks, in_quotes(command.front()));
  command.front() = locate(command.front(), hints);
  const std::string* directory = hints.find("wdir");
  wire::SpawnProgram program{.command = std::move(command),
                             .ranks = static_cast<std::uint32_t>(ranks),
                             .directory = directory != nullptr ? absolute(*directory) : working_directory()};
  for (const char* key : {"hosts", "host"}) {
    if (const std::string* hosts = hints.find(key)) program.hosts = trimmed(*hosts);
  }
  if (const std::string* hostfile = hints.find("hostfile")) {
    program.hostfile = absolute(trimmed(*hostfile));
    Result<std::string> text = read_file(program.hostfile, max_hostfile_bytes);
    if (!text) fail(ErrorCode::spawn, "hostfile: {}", text.error().message());
    program.hostfile_text = std::move(*text);
  }
  if (const std::string* soft = hints.find("soft")) program.counts = soft_counts(*soft, ranks);
  return program;
}

LeaderLink start_world(std::vector<wire::SpawnProgram>& programs) {
  Port port;
  std::shared_ptr<OwnJob> own_job;
  std::optional<p2p::LossAlarm> loss;
  if (p2p::is_supervised()) {
    const wire::Answer answer = p2p::ask_launcher(wire::Spawn{programs, port.name()});
    if (!answer.ok) fail(ErrorCode::spawn, "{}", answer.text);
    take_counts(answer.text, programs);
    if (p2p::outlives_losses()) loss.emplace(answer.world);
  } else {
    settle_counts(programs);
    own_job = submit_own_job({programs, port.name()});
  }
  // Otherwise a supervisor ends the whole job if the new world cannot come up.
  const int alarm = own_job ? own_job->ended.get() : loss ? loss->descriptor() : -1;
  if (std::optional<LeaderLink> link = port.accept(alarm)) return std::move(*link);
  if (!own_job) fail(ErrorCode::proc_failed, "a new process was lost before all had called MPI_Init");
  fail(ErrorCode::spawn, "{} ended with status {} before it had called MPI_Init",
       in_quotes(programs.front().command.front()), own_job->status.load());
}

}  // namespace mpid::dynamic

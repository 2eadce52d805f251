#include "libmpi/dynamic/spawn.hpp"

#include <sys/stat.h>

#include "libmpi/dynamic/environment.hpp"
#include "libmpi/dynamic/own_jobs.hpp"
#include "libmpi/dynamic/port.hpp"
#include "libmpi/p2p/job.hpp"
#include "mpid/base/text.hpp"

namespace mpid::dynamic {
namespace {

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

}  // namespace

wire::SpawnProgram plan_program(std::vector<std::string> command, int ranks, const attached::Info& hints) {
  if (ranks <= 0) fail(ErrorCode::arg, "cannot start {} processes of {}", ranks, in_quotes(command.front()));
  command.front() = locate(command.front(), hints);
  const std::string* directory = hints.find("wdir");
  const std::string* host = hints.find("host");
  return {.command = std::move(command),
          .ranks = static_cast<std::uint32_t>(ranks),
          .directory = directory != nullptr ? absolute(*directory) : working_directory(),
          .host = host != nullptr ? std::string{trimmed(*host)} : ""};
}

LeaderLink start_world(std::vector<wire::SpawnProgram> programs) {
  Port port;
  const wire::Spawn request{.programs = std::move(programs), .parent_port = port.name()};
  std::shared_ptr<OwnJob> own_job;
  if (!p2p::is_supervised()) {
    own_job = submit_own_job(request);
  } else if (const wire::Answer answer = p2p::ask_launcher(request); !answer.ok) {
    fail(ErrorCode::spawn, "{}", answer.text);
  }
  // A supervisor ends the whole job if the new world cannot come up.
  std::optional<LeaderLink> link = port.accept(own_job ? own_job->ended.get() : -1);
  if (link) return std::move(*link);
  fail(ErrorCode::spawn, "{} ended with status {} before it had called MPI_Init",
       in_quotes(request.programs.front().command.front()), own_job->status.load());
}

}  // namespace mpid::dynamic

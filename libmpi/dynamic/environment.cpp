#include "libmpi/dynamic/environment.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "libmpi/comm/hints.hpp"
#include "libmpi/p2p/processes.hpp"
#include "mpid/base/file.hpp"

namespace mpid::dynamic {
namespace {

constexpr std::size_t max_command_line_bytes = 1 << 16;
constexpr std::size_t max_value_bytes = 255;  // fits MPI_MAX_INFO_VAL in every ABI

void describe_command(attached::Info& info) {
  Result<std::string> line = read_file("/proc/self/cmdline", max_command_line_bytes);
  if (!line || line->empty()) return;
  line->pop_back();
  const std::size_t end = line->find('\0');
  std::ranges::replace(*line, '\0', ' ');
  info.set("command", line->substr(0, std::min(end, max_value_bytes)));
  if (end != std::string::npos && end + 1 < line->size()) info.set("argv", line->substr(end + 1, max_value_bytes));
}

}  // namespace

void describe_process(attached::Info& info) {
  describe_command(info);
  const std::string directory = working_directory();
  if (!directory.empty() && directory.size() <= max_value_bytes) info.set("wdir", directory);
  if (utsname system{}; ::uname(&system) == 0) info.set("arch", system.machine);
}

void describe_job(attached::Info& info) {
  info.set("maxprocs", std::to_string(p2p::world_size()));
  info.set("host", p2p::welcome().node_name);
  info.set("mpi_initial_errhandler", attached::initial_error_handler_name());
  info.set("mpi_memory_alloc_kinds", comm::memory_kinds());
}

std::string working_directory() {
  std::array<char, PATH_MAX> path{};
  return ::getcwd(path.data(), path.size()) != nullptr ? path.data() : "";
}

}  // namespace mpid::dynamic

#include <unistd.h>

#include <chrono>

#include "mpid/base/file.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/stacks/symbols.hpp"
#include "mpid/stacks/threads.hpp"

namespace mpid {
namespace {

Result<void> serve() {
  const Result<std::string> input = read_file("/proc/self/fd/0", protocol::max_job_frame_bytes);
  protocol::Lookup lookup;
  if (!input || !lookup.ParseFromString(*input)) return Error{"only a job's supervisor starts this program"};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{lookup.timeout_ms()};

  protocol::Found found;
  CallSiteFinder finder;
  for (const protocol::Lookup::Callers& callers : lookup.callers())
    found.add_call_sites(std::chrono::steady_clock::now() > deadline ? "" : finder.find(callers));
  for (const std::uint32_t pid : lookup.pids()) {
    if (std::chrono::steady_clock::now() > deadline) break;
    *found.add_processes() = take_stacks(static_cast<pid_t>(pid), static_cast<pid_t>(lookup.crashed_thread()));
  }
  return write_blocking(STDOUT_FILENO, found.SerializeAsString());
}

}  // namespace
}  // namespace mpid

int main() {  // NOLINT(bugprone-exception-escape): the supervisor does without an answer
  const mpid::Result<void> served = mpid::serve();
  if (served) return 0;
  (void)mpid::write_blocking(STDERR_FILENO, fmt::format("mpid-stacks: {}\n", served.error().message()));
  return mpid::protocol::exit_status::refused;
}

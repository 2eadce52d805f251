#include "libmpi/bootstrap/singleton.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/support/random.hpp"
#include "mpid/base/settings_table.hpp"
#include "mpid/base/text.hpp"

namespace mpid::bootstrap {
namespace {

constexpr std::uint64_t link_timeout_ms = 20'000;

std::string host_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

// Returns the status to exit with.
int report(std::string_view rank, const wire::Abort& abort) {
  const std::string cause =
      abort.reason.empty() ? fmt::format("called MPI_Abort with code {}", abort.code) : abort.reason;
  flush_standard_streams();
  ::dprintf(STDERR_FILENO, "mpid: rank %s on %s: %s\n", printable(rank).c_str(), printable(host_name()).c_str(),
            printable(cause).c_str());
  return abort.code != 0 && abort.code % 256 == 0 ? 1 : abort.code;
}

}  // namespace

// The code that a signal has interrupted may hold a stream's lock and never release it, so the wait for it is bounded.
void flush_standard_streams() {
  constexpr int most_naps = 1000;
  constexpr useconds_t nap_us = 1000;
  for (FILE* stream : {stdout, stderr}) {
    int naps = 0;
    for (; naps < most_naps && ::ftrylockfile(stream) != 0; ++naps) ::usleep(nap_us);
    if (naps == most_naps) continue;
    std::fflush(stream);
    ::funlockfile(stream);
  }
}

Result<void> Unsupervised::fill_welcome() {
  Result<JobSettings> settings = job_settings_from_environment();
  if (!settings) return settings.error();
  welcome.version = wire::version;
  fill_randomly(welcome.world);
  welcome.universe_size = static_cast<std::uint32_t>(::sysconf(_SC_NPROCESSORS_ONLN));
  welcome.node_of_rank = {0};
  welcome.node_name = host_name();
  welcome.address = "127.0.0.1";
  welcome.link_timeout_ms = link_timeout_ms;
  welcome.transports = settings->transports;
  welcome.eager_limit_bytes = settings->eager_limit_bytes;
  welcome.verbs = settings->verbs;
  welcome.ofi_provider = settings->ofi_provider;
  welcome.progress = settings->progress;
  return {};
}

// No process sees the warnings of all ranks, so only the first rank of each node prints its own.
void Unsupervised::warn(const wire::Warning& warning) {
  const std::vector<std::uint32_t>& nodes = welcome.node_of_rank;
  if (std::find(nodes.begin(), nodes.end(), nodes[welcome.rank]) != nodes.begin() + welcome.rank) return;
  const std::string line = fmt::format("mpid: rank {} on {} {}", welcome.rank, welcome.node_name, warning.text);
  std::fprintf(stderr, "%s\n", printable(line).c_str());
}

void Unsupervised::report_and_exit(const wire::Abort& abort) {
  const int status = report(std::to_string(welcome.rank), abort);
  before_exit(status);
  ::_exit(status);
}

void Unsupervised::report_and_exit(const wire::LinkFailed& failure) {
  const char* whose = failure.peer_world == welcome.world ? "" : " of a connected job";
  report_and_exit(
      wire::Abort{ended_by_mpid_status, fmt::format("lost rank {}{}: {}", failure.peer_rank, whose, failure.reason)});
}

Result<std::unique_ptr<Launcher>> run_as_singleton() {
  auto launcher = std::make_unique<Unsupervised>();
  if (const Result<void> filled = launcher->fill_welcome(); !filled) return filled.error();
  return std::unique_ptr<Launcher>{std::move(launcher)};
}

void abort_alone(const wire::Abort& abort) {
  const char* rank = std::getenv(wire::rank_variable);
  if (rank == nullptr) rank = std::getenv("PMI_RANK");
  if (rank == nullptr) rank = std::getenv("PMIX_RANK");
  ::_exit(report(rank != nullptr ? rank : "0", abort));
}

}  // namespace mpid::bootstrap

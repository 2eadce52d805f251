#include <unistd.h>

#include <fstream>
#include <functional>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/report/formats.hpp"

namespace mpid::report {
namespace {

constexpr std::size_t max_order_bytes = std::size_t{3} << 29;

Result<void> write_file(const std::string& path, const std::function<void(std::ostream&)>& write) {
  std::ofstream file{path};
  if (file) write(file);
  file.close();
  if (!file) return errno_error("cannot write {}", printable(path));
  return {};
}

// A profile whose file cannot be written is not lost.
void report_profile(const protocol::ReportOrder& order, const Job& job, protocol::ReportOutcome& outcome) {
  const std::string& path = order.watch().profile();
  const Profile profile = make_profile(order, job);
  if (path != "-") {
    const auto format = lowercase(path).ends_with(".json") ? profile_as_json : profile_as_page;
    const Result<void> written = write_file(path, [&](std::ostream& file) { file << format(profile); });
    if (written) return;
    outcome.set_failure(written.error().context("--profile").message());
  }
  outcome.add_notices(profile_as_table(profile));
}

void report_trace(const std::string& path, const Job& job, protocol::ReportOutcome& outcome) {
  const Result<void> written = write_file(path, [&](std::ostream& file) { write_trace(job, file); });
  if (!written) return outcome.set_failure(written.error().context("--trace").message());
  if (const std::string cut = describe_cut(job); !cut.empty()) outcome.add_notices(cut);
}

Result<void> serve() {
  const Result<std::string> input = read_file("/proc/self/fd/0", max_order_bytes);
  protocol::ReportOrder order;
  if (!input || !order.ParseFromString(*input)) return Error{"only a job's supervisor starts this program"};
  const Job job{order};
  protocol::ReportOutcome outcome;
  outcome.set_failure("");
  if (const std::string unfreed = describe_unfreed(job); !unfreed.empty()) outcome.add_notices(unfreed);
  if (!order.watch().profile().empty()) report_profile(order, job, outcome);
  if (!order.watch().trace().empty()) report_trace(order.watch().trace(), job, outcome);
  return write_blocking(STDOUT_FILENO, outcome.SerializeAsString());
}

}  // namespace
}  // namespace mpid::report

int main() {  // NOLINT(bugprone-exception-escape): the supervisor says that there was no answer
  const mpid::Result<void> served = mpid::report::serve();
  if (served) return 0;
  (void)mpid::write_blocking(STDERR_FILENO, fmt::format("mpid-report: {}\n", served.error().message()));
  return mpid::protocol::exit_status::refused;
}

#include "mpid/supervisor/lead/job_report.hpp"

#include <unistd.h>

#include "mpid/base/text.hpp"
#include "mpid/protocol/output_pattern.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_recorded_bytes = 1 << 30;
constexpr std::chrono::minutes time_for_report{2};

Result<void> name_file(std::string& pattern, const std::string& job) {
  if (!pattern.starts_with('/')) return {};
  Result<std::string> path = expand_output_pattern(pattern, job, std::nullopt);
  if (!path) return path.error();
  pattern = std::move(*path);
  const std::string folder = pattern.substr(0, pattern.rfind('/') + 1);
  if (::access(pattern.c_str(), W_OK) == 0 || (errno == ENOENT && ::access(folder.c_str(), W_OK) == 0)) return {};
  return errno_error("cannot write {}", printable(pattern));
}

}  // namespace

Result<void> JobReport::prepare(const protocol::Submission& submission, const std::string& job, std::uint32_t ranks) {
  if (!submission.has_watch()) return {};
  protocol::WatchOptions& watch = *order_.mutable_watch() = submission.watch();
  order_.set_job(job);
  order_.set_ranks(ranks);
  std::vector<std::string> commands;
  for (const protocol::Program& program : submission.programs())
    commands.push_back(join(std::vector<std::string>{program.command().begin(), program.command().end()}, " "));
  order_.set_command(join(commands, " : "));
  if (const Result<void> named = name_file(*watch.mutable_profile(), job); !named)
    return named.error().context("--profile");
  if (const Result<void> named = name_file(*watch.mutable_trace(), job); !named)
    return named.error().context("--trace");
  return {};
}

void JobReport::add(protocol::RankRecording recording) {
  bytes_ += recording.ByteSizeLong();
  if (bytes_ <= max_recorded_bytes) *order_.add_recordings() = std::move(recording);
}

bool JobReport::write(Loop& loop, const std::string& failure, Done done) {
  if (process_) return true;
  if (order_.recordings().empty() && order_.watch().profile().empty() && order_.watch().trace().empty()) return false;
  order_.set_failure(failure);
  const auto take_outcome = [done = std::move(done)](const Result<protocol::ReportOutcome>& outcome) {
    protocol::ReportOutcome failed;
    if (!outcome) failed.set_failure(outcome.error().message());
    done(outcome ? *outcome : failed);
  };
  process_.emplace(loop, "mpid-report", std::exchange(order_, {}).SerializeAsString(), time_for_report,
                   parsing<protocol::ReportOutcome>(take_outcome));
  return true;
}

}  // namespace mpid

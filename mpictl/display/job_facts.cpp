#include "mpictl/display/job_facts.hpp"

#include <fmt/core.h>

#include <charconv>
#include <ctime>

#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/protocol/output_pattern.hpp"

namespace mpid {
namespace {

using protocol::JobInfo;

struct NumberedName {
  std::string stem;
  std::string digits;

  explicit NumberedName(const std::string& name)
      : stem(name.substr(0, name.find_last_not_of("0123456789") + 1)), digits(name.substr(stem.size())) {}

  bool follows(const NumberedName& other) const {
    std::uint64_t number = 0;
    std::from_chars(other.digits.data(), other.digits.data() + other.digits.size(), number);
    return digits == fmt::format("{:0{}}", number + 1, other.digits.size());
  }
};

// All of `names` have one stem, and digits.
std::string as_range(std::span<const NumberedName> names) {
  if (names.size() == 1) return names[0].stem + names[0].digits;
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < names.size(); first = ++last) {
    while (last + 1 < names.size() && names[last + 1].follows(names[last])) ++last;
    runs.push_back(names[first].digits + (last > first ? "-" + names[last].digits : ""));
  }
  return fmt::format("{}[{}]", names[0].stem, join(runs, ","));
}

Json time_json(std::uint64_t time_ms) {
  if (time_ms == 0) return {};
  const auto seconds = static_cast<std::time_t>(time_ms / 1000);
  std::tm parts{};
  char text[32] = "";
  std::strftime(text, sizeof text, "%FT%T", ::gmtime_r(&seconds, &parts));
  return fmt::format("{}.{:03}Z", text, time_ms % 1000);
}

}  // namespace

std::string state_name(JobInfo::State state) {
  return JobInfo::State_IsValid(state) ? lowercase(JobInfo::State_Name(state)) : "unknown";
}

Cell state_cell(const JobInfo& job) {
  const Colour colour = job.state() == JobInfo::RUNNING   ? Colour::green
                        : job.state() == JobInfo::WAITING ? Colour::yellow
                        : job.state() == JobInfo::FAILED  ? Colour::red
                                                          : Colour::none;
  return {state_name(job.state()), colour};
}

std::string user_name(const JobInfo& job) { return job.user().empty() ? std::to_string(job.uid()) : job.user(); }

std::string node_ranges(const JobInfo& job) {
  std::vector<NumberedName> names;
  for (const protocol::JobNode& node : job.nodes()) names.emplace_back(node.name());
  const auto belong_together = [](const NumberedName& a, const NumberedName& b) {
    return a.stem == b.stem && !a.digits.empty() && !b.digits.empty();
  };
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < names.size(); first = ++last) {
    while (last + 1 < names.size() && belong_together(names[first], names[last + 1])) ++last;
    ranges.push_back(as_range(std::span{names}.subspan(first, last - first + 1)));
  }
  return join(ranges, ",");
}

std::string run_time(const JobInfo& job) {
  const std::uint64_t from_ms = job.started_ms() != 0 ? job.started_ms() : job.submitted_ms();
  const std::uint64_t to_ms = job.ended_ms() != 0 ? job.ended_ms() : wall_clock_ms();
  if (from_ms == 0) return "-";
  const std::uint64_t seconds = (to_ms - std::min(from_ms, to_ms)) / 1000;
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string reason_of(const JobInfo& job) {
  return job.waits_for().empty() ? job.result().reason() : "waits for " + job.waits_for();
}

std::string progress_of(const protocol::ArrayProgress& array) {
  return fmt::format("{} of {} tasks ended{}", array.ended(), array.tasks(),
                     array.failed() > 0 ? fmt::format(", {} failed", array.failed()) : "");
}

std::string output_of(const JobInfo& job) {
  const Result<std::string> path =
      expand_output_pattern(job.output(), job.has_array() ? job.id() + "_%a" : job.id(), std::nullopt);
  return path ? *path : job.output();
}

Json job_json(const JobInfo& job) {
  Json nodes = Json::array();
  for (const protocol::JobNode& node : job.nodes()) nodes.push(node.name());
  const Json array = Json::object()
                         .set("tasks", Json::number(job.array().tasks()))
                         .set("running", Json::number(job.array().running()))
                         .set("ended", Json::number(job.array().ended()))
                         .set("failed", Json::number(job.array().failed()));
  return Json::object()
      .set("id", job.id())
      .set("name", job.name())
      .set("user", user_name(job))
      .set("uid", Json::number(job.uid()))
      .set("state", state_name(job.state()))
      .set("ranks", Json::number(job.ranks()))
      .set("nodes", nodes)
      .set("submit_node", job.submit_node())
      .set("lead_node", job.lead_node().empty() ? job.submit_node() : job.lead_node())
      .set("command", job.command())
      .set("directory", job.directory().empty() ? Json{} : Json{job.directory()})
      .set("output", job.output().empty() ? Json{} : Json{output_of(job)})
      .set("array", job.has_array() ? array : Json{})
      .set("dedicated", Json::boolean(job.dedicated()))
      .set("submitted", time_json(job.submitted_ms()))
      .set("started", time_json(job.started_ms()))
      .set("ended", time_json(job.ended_ms()))
      .set("exit_status", job.ended_ms() != 0 ? Json::number(job.result().exit_status()) : Json{})
      .set("reason", reason_of(job));
}

}  // namespace mpid

#include "mpid/supervisor/lead/hangs/deadlock_detector.hpp"

#include <algorithm>

#include "mpid/base/text.hpp"
#include "mpid/base/wire_codec.hpp"
#include "mpid/supervisor/common/limits.hpp"
#include "mpid/supervisor/lead/hangs/rank_states.hpp"

namespace mpid {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds usual_timeout{1500};
constexpr milliseconds final_survey_timeout{500};  // mpid allows a lead four of these after a timeout
constexpr milliseconds least_pause{700};
constexpr milliseconds pause_per_rank{1};  // so that surveys take a small share of the lead's time

void set_member(std::set<std::uint32_t>& nodes, std::uint32_t node, bool is_member) {
  is_member ? void(nodes.insert(node)) : void(nodes.erase(node));
}

void add_events(protocol::Inspection& inspection, const SurveyResult& survey, std::uint32_t rank) {
  const auto found = survey.ranks.find({0, rank});
  if (found == survey.ranks.end()) return inspection.add_gaps(fmt::format("no events: no rank {} is running", rank));
  const std::optional<wire::Snapshot>& snapshot = found->second.snapshot;
  if (!snapshot) return inspection.add_gaps(fmt::format("no events: rank {} is not asleep in an MPI call", rank));
  for (const std::string& event : snapshot->events) inspection.add_events(printable(event));
}

}  // namespace

DeadlockDetector::DeadlockDetector(Loop& loop, JobNodes& nodes, Done on_deadlock)
    : nodes_(nodes), on_deadlock_(std::move(on_deadlock)), pause_(loop), deadline_(loop) {}

bool DeadlockDetector::receive(std::uint32_t node, protocol::ToLead& message) {
  if (message.has_activity()) {
    take_activity(node, message.activity());
  } else if (message.has_rank_status()) {
    if (message.rank_status().survey() == survey_number_ && awaited_nodes_.contains(node)) {
      latest_.add(nodes_.name(node), std::move(*message.mutable_rank_status()));
    }
  } else if (message.has_surveyed()) {
    if (message.surveyed() == survey_number_ && awaited_nodes_.erase(node) != 0 && awaited_nodes_.empty()) end_survey();
  } else {
    return false;
  }
  return true;
}

void DeadlockDetector::inspect(const protocol::Inspect& wanted, Done done) {
  if (stopped_) return;
  requests_.push_back({.done = std::move(done), .wanted = wanted, .timeout = usual_timeout});
  if (requests_.size() == 1) begin_request();
}

void DeadlockDetector::take_final_survey(Done done) {
  stop();
  requests_.push_back({.done = std::move(done), .timeout = final_survey_timeout});
  begin_request();
}

void DeadlockDetector::forget_node(std::uint32_t node) {
  lost_nodes_.insert(node);
  if (awaited_nodes_.erase(node) != 0 && awaited_nodes_.empty()) end_survey();
  protocol::NodeActivity none;
  none.set_all_asleep(true);
  take_activity(node, none);
}

void DeadlockDetector::stop() {
  stopped_ = true;
  requests_.clear();
  awaited_nodes_.clear();
  deadline_.cancel();
}

void DeadlockDetector::take_activity(std::uint32_t node, const protocol::NodeActivity& activity) {
  set_member(nodes_awake_, node, !activity.all_asleep());
  set_member(nodes_waiting_, node, activity.some_waiting());
  set_member(nodes_finalizing_, node, activity.some_finalizing());
  if (!pause_.running()) survey_if_suspicious();
}

void DeadlockDetector::survey_if_suspicious() {
  const bool suspicious = !nodes_waiting_.empty() && (nodes_awake_.empty() || !nodes_finalizing_.empty());
  if (!suspicious || stopped_ || !requests_.empty() || reported_) return;
  requests_.push_back({.timeout = usual_timeout});
  begin_request();
}

void DeadlockDetector::begin_request() {
  first_.reset();
  survey({});
}

void DeadlockDetector::survey(std::vector<wire::Process> suspects) {
  const Request& request = requests_.front();
  protocol::ToNode message;
  protocol::Survey& order = *message.mutable_survey();
  order.set_number(++survey_number_);
  wire::Survey question{survey_number_, std::move(suspects), nodes_awake_.empty()};
  if (first_ && request.wanted.has_events_of_rank()) question.events_of_rank = request.wanted.events_of_rank();
  order.set_question(wire::encode_fields(std::move(question)));
  order.set_with_call_sites(first_.has_value());
  order.set_with_stacks(first_ && request.wanted.stacks());
  order.set_timeout_ms(static_cast<std::uint32_t>(request.timeout.count()));
  nodes_.broadcast(message);

  latest_ = {};
  for (std::uint32_t node = 0; node < nodes_.size(); ++node) {
    if (nodes_.takes_part(node) && !lost_nodes_.contains(node)) awaited_nodes_.insert(node);
  }
  const milliseconds for_lookup = order.with_stacks() ? time_for_stacks : request.timeout;
  deadline_.start(request.timeout * 3 / 2 + (first_ ? for_lookup : milliseconds{}), [this] { end_survey(); });
}

void DeadlockDetector::end_survey() {
  deadline_.cancel();
  for (const std::uint32_t node : std::exchange(awaited_nodes_, {})) latest_.silent_nodes.push_back(nodes_.name(node));
  if (first_) {
    const Findings findings = conclude();
    return end_request(&findings);
  }
  std::optional<std::vector<wire::Process>> suspects = find_suspects(latest_);
  if (!suspects && !requests_.front().done) return end_request(nullptr);
  first_ = std::move(latest_);
  survey(std::move(suspects).value_or(std::vector<wire::Process>{}));
}

void DeadlockDetector::end_request(const Findings* findings) {
  const Done done = std::move(requests_.front().done);
  requests_.pop_front();
  pause_.start(std::max(least_pause, pause_per_rank * std::ssize(latest_.ranks)), [this] { survey_if_suspicious(); });
  first_.reset();
  latest_ = {};
  if (!requests_.empty()) begin_request();
  if (findings == nullptr) return;
  if (done) return done(*findings);
  reported_ = !findings->inspection.deadlock().empty();
  if (reported_) on_deadlock_(*findings);
}

DeadlockDetector::Findings DeadlockDetector::conclude() const {
  Findings findings;
  protocol::Inspection& inspection = findings.inspection;
  *inspection.mutable_groups() = group_ranks(latest_);
  *inspection.mutable_processes() = list_processes(latest_);
  *inspection.mutable_stacks() = merge_stacks(latest_);
  if (const int excess = inspection.stacks_size() - static_cast<int>(max_stacks); excess > 0) {
    inspection.mutable_stacks()->DeleteSubrange(max_stacks, excess);
    inspection.add_gaps(fmt::format("{} more stacks differ from those shown", excess));
  }
  if (const protocol::Inspect& wanted = requests_.front().wanted; wanted.has_events_of_rank()) {
    add_events(inspection, latest_, wanted.events_of_rank());
  }
  for (const std::string& node : latest_.silent_nodes)
    inspection.add_gaps(fmt::format("node {} has not answered", node));

  if (const std::optional<Deadlock> deadlock = first_ ? prove_deadlock(*first_, latest_) : std::nullopt) {
    const DeadlockReport report = explain_deadlock(latest_, *deadlock, buffering);
    const std::string hint = report.hint.empty() ? "" : "\n  hint: " + report.hint;
    inspection.set_deadlock(report.headline + hint);
    findings.text = report.headline + list_groups(inspection.groups(), report.named) + hint;
  } else if (std::any_of(latest_.ranks.begin(), latest_.ranks.end(),
                         [](const auto& each) { return each.second.status.in_mpi(); })) {
    findings.text = list_groups(inspection.groups());
  }
  return findings;
}

}  // namespace mpid

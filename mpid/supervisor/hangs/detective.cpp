#include "mpid/supervisor/hangs/detective.hpp"

#include <algorithm>

#include "mpid/base/text.hpp"
#include "mpid/base/wire_codec.hpp"
#include "mpid/supervisor/hangs/deadlock_report.hpp"
#include "mpid/supervisor/hangs/limits.hpp"
#include "mpid/supervisor/hangs/rank_states.hpp"

namespace mpid {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds usual_patience{1500};
constexpr milliseconds hasty_patience{500};  // four of these fit the margin that mpid gives a lead past its timeout
constexpr milliseconds least_pause{700};
constexpr milliseconds pause_per_rank{1};  // so that surveys take a small share of the lead's time

void set_member(std::set<std::uint32_t>& nodes, std::uint32_t node, bool is_member) {
  is_member ? void(nodes.insert(node)) : void(nodes.erase(node));
}

}  // namespace

Detective::Detective(Loop& loop, Roster& roster, Done on_deadlock)
    : roster_(roster), on_deadlock_(std::move(on_deadlock)), pause_(loop), deadline_(loop) {}

bool Detective::receive(std::uint32_t node, protocol::ToLead& message) {
  if (message.has_stillness()) {
    take_stillness(node, message.stillness());
  } else if (message.has_sighting()) {
    if (message.sighting().survey() == survey_number_ && awaited_nodes_.contains(node)) {
      scene_.add(roster_.name(node), std::move(*message.mutable_sighting()));
    }
  } else if (message.has_surveyed()) {
    if (message.surveyed() == survey_number_ && awaited_nodes_.erase(node) != 0 && awaited_nodes_.empty()) end_survey();
  } else {
    return false;
  }
  return true;
}

void Detective::inspect(bool with_stacks, Done done) {
  if (stopped_) return;
  inquiries_.push_back({.done = std::move(done), .with_stacks = with_stacks, .patience = usual_patience});
  if (inquiries_.size() == 1) begin_inquiry();
}

void Detective::take_last_look(Done done) {
  stop();
  inquiries_.push_back({.done = std::move(done), .patience = hasty_patience});
  begin_inquiry();
}

void Detective::stop() {
  stopped_ = true;
  inquiries_.clear();
  awaited_nodes_.clear();
  deadline_.cancel();
}

void Detective::take_stillness(std::uint32_t node, const protocol::Stillness& stillness) {
  set_member(nodes_awake_, node, !stillness.all_asleep());
  set_member(nodes_waiting_, node, stillness.some_waiting());
  set_member(nodes_finalizing_, node, stillness.some_finalizing());
  if (!pause_.running()) inquire_if_suspicious();
}

void Detective::inquire_if_suspicious() {
  const bool suspicious = !nodes_waiting_.empty() && (nodes_awake_.empty() || !nodes_finalizing_.empty());
  if (!suspicious || stopped_ || !inquiries_.empty() || reported_) return;
  inquiries_.push_back({.patience = usual_patience});
  begin_inquiry();
}

void Detective::begin_inquiry() {
  first_.reset();
  survey({});
}

void Detective::survey(std::vector<wire::Process> suspects) {
  const Inquiry& inquiry = inquiries_.front();
  protocol::ToNode message;
  protocol::Survey& survey = *message.mutable_survey();
  survey.set_number(++survey_number_);
  survey.set_question(wire::encode_fields(wire::Survey{survey_number_, std::move(suspects), nodes_awake_.empty()}));
  survey.set_with_places(first_.has_value());
  survey.set_with_stacks(first_ && inquiry.with_stacks);
  survey.set_patience_ms(static_cast<std::uint32_t>(inquiry.patience.count()));
  roster_.broadcast(message);

  scene_ = {};
  for (std::uint32_t node = 0; node < roster_.size(); ++node) awaited_nodes_.insert(node);
  const milliseconds for_lookup = survey.with_stacks() ? time_for_stacks : inquiry.patience;
  deadline_.start(inquiry.patience * 3 / 2 + (first_ ? for_lookup : milliseconds{}), [this] { end_survey(); });
}

void Detective::end_survey() {
  deadline_.cancel();
  for (const std::uint32_t node : std::exchange(awaited_nodes_, {})) scene_.silent_nodes.push_back(roster_.name(node));
  if (first_) {
    const Findings findings = conclude();
    return end_inquiry(&findings);
  }
  std::optional<std::vector<wire::Process>> suspects = find_suspects(scene_);
  if (!suspects && !inquiries_.front().done) return end_inquiry(nullptr);
  first_ = std::move(scene_);
  survey(std::move(suspects).value_or(std::vector<wire::Process>{}));
}

void Detective::end_inquiry(const Findings* findings) {
  const Done done = std::move(inquiries_.front().done);
  inquiries_.pop_front();
  pause_.start(std::max(least_pause, pause_per_rank * std::ssize(scene_.ranks)), [this] { inquire_if_suspicious(); });
  first_.reset();
  scene_ = {};
  if (!inquiries_.empty()) begin_inquiry();
  if (findings == nullptr) return;
  if (done) return done(*findings);
  reported_ = !findings->inspection.deadlock().empty();
  if (reported_) on_deadlock_(*findings);
}

Detective::Findings Detective::conclude() const {
  Findings findings;
  protocol::Inspection& inspection = findings.inspection;
  *inspection.mutable_groups() = group_ranks(scene_);
  *inspection.mutable_stacks() = merge_stacks(scene_);
  if (const int excess = inspection.stacks_size() - static_cast<int>(max_stacks); excess > 0) {
    inspection.mutable_stacks()->DeleteSubrange(max_stacks, excess);
    inspection.add_gaps(fmt::format("{} more stacks differ from those shown", excess));
  }
  for (const std::string& node : scene_.silent_nodes)
    inspection.add_gaps(fmt::format("node {} has not answered", node));

  if (const std::optional<Deadlock> deadlock = first_ ? prove_deadlock(*first_, scene_) : std::nullopt) {
    const DeadlockReport report = explain_deadlock(scene_, *deadlock, eager_limit_bytes);
    const std::string hint = report.cure.empty() ? "" : "\n  hint: " + report.cure;
    inspection.set_deadlock(report.headline + hint);
    findings.text = report.headline + list_groups(inspection.groups(), report.named) + hint;
  } else if (std::any_of(scene_.ranks.begin(), scene_.ranks.end(),
                         [](const auto& each) { return each.second.sighting.in_mpi(); })) {
    findings.text = list_groups(inspection.groups());
  }
  return findings;
}

}  // namespace mpid

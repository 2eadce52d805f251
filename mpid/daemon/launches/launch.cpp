#include "mpid/daemon/launches/launch.hpp"

#include <algorithm>
#include <utility>

#include "mpid/daemon/jobs/results.hpp"

namespace mpid {

using namespace std::chrono_literals;

std::chrono::milliseconds Launch::time_for_a_restart(const NodeSettings& settings) {
  return std::min<std::chrono::milliseconds>(2s, settings.node_timeout / 2);
}

Launch::Launch(const Node& node, std::shared_ptr<Job> lead, Callback on_finished)
    : node_(node),
      lead_(std::move(lead)),
      on_finished_(std::move(on_finished)),
      members_(lead_->info().nodes().begin(), lead_->info().nodes().end()),
      common_part_(lead_->record().part()),
      observer_(lead_->observe([this] { advance(); })),
      retry_(node.loop),
      is_from_before_restart_(lead_->phase() != Job::Phase::starting) {
  common_part_.mutable_job()->clear_nodes();
  std::sort(members_.begin(), members_.end(), [](const auto& a, const auto& b) { return a.name() < b.name(); });
  if (is_from_before_restart_ && !lead_->port() && has_other_nodes()) lead_->ask_for_port();
  retry_.start(0s, [this] { advance(); });
}

bool Launch::is_starting_members() const {
  return !lead_->has_ended() && !lead_->record().has_cancel() && !lead_->record().held() &&
         (!members_asked_ || !unanswered_.empty());
}

void Launch::advance() {
  if (lead_->has_ended()) return end_members();
  if (lead_->record().has_cancel()) {
    retry_.cancel();
    return reservations_.clear();
  }
  if (has_started()) return leave_running_job();
  if (members_asked_ || retry_.running()) return;
  if (lead_->record().held() && granted_ < members_.size()) return reserve_next();
  if (lead_->phase() != Job::Phase::supervised || (has_other_nodes() && !lead_->port())) return;
  if (is_from_before_restart_ && has_other_nodes() && node_.mesh.own_address().empty()) {
    return retry_or_fail(make_error("node {} has reached no other node since mpid restarted", node_.settings().name));
  }
  start_members();
}

// Once the ranks run, failures between daemons no longer affect the job. If the job is still marked as held, a daemon
// released it and died before it could record that.
void Launch::leave_running_job() {
  members_asked_ = true;
  retry_.cancel();
  unanswered_.clear();
  calls_.clear();
  if (lead_->record().held()) {
    const protocol::Part& own_part = lead_->record().part();
    const Result<Lease> cores = own_part.ranks() > 0 ? node_.cores.take(own_part) : Lease{};
    lead_->release(cores ? *cores : Lease{});
  }
  reservations_.clear();
}

void Launch::reserve_next() {
  if (reservations_.size() > granted_) return;
  const protocol::JobNode& member = members_[granted_];
  reservations_.push_back(node_.mesh.call(
      member.name(), call_for(member, &protocol::Call::mutable_reserve),
      [this, name = member.name()](const Result<protocol::Answer>& answer) { reserved(name, answer); }));
}

void Launch::reserved(const std::string& name, const Result<protocol::Answer>& answer) {
  if (members_asked_) return;
  if (!answer) return retry_or_fail(answer.error());
  if (answer->granted()) ++granted_;
  if (!answer->granted()) {
    troubled_since_.reset();
    lead_->wait_for(fmt::format("cores on node {}", name));
  }
  advance();
}

// The job keeps waiting through the restart of a daemon, though it loses its places in the queues.
void Launch::retry_or_fail(const Error& why) {
  reservations_.clear();
  granted_ = 0;
  if (should_give_up(why, node_.settings().node_timeout)) return lead_->cancel(failure(why.message()));
  retry_.start(retry_delay, [this] { advance(); });
}

void Launch::start_members() {
  members_asked_ = true;
  troubled_since_.reset();
  const protocol::Part& own_part = lead_->record().part();
  if (lead_->record().held()) {
    Result<Lease> cores = own_part.ranks() > 0 ? node_.cores.take(own_part) : Lease{};
    if (!cores) return lead_->cancel(failure(cores.error().context("node {}", node_.settings().name).message()));
    lead_->release(std::move(*cores));
  }
  for (const protocol::JobNode& member : members_) {
    if (member.name() == node_.settings().name) continue;
    unanswered_.insert(&member);
    ask_member(member);
  }
  if (unanswered_.empty()) reservations_.clear();
}

void Launch::ask_member(const protocol::JobNode& member) {
  const auto answered = [this, &member](const Result<protocol::Answer>& answer) { member_answered(member, answer); };
  protocol::Call call = call_for(member, &protocol::Call::mutable_start);
  call.set_watch_start(true);
  calls_.push_back(node_.mesh.call(member.name(), std::move(call), answered));
}

void Launch::member_answered(const protocol::JobNode& member, const Result<protocol::Answer>& answer) {
  if (has_started()) return;
  if (answer) {
    unanswered_.erase(&member);
    if (unanswered_.empty()) reservations_.clear();  // the jobs there hold the cores now
    return;
  }
  if (!is_refusal(answer.error()) && !unanswered_.contains(&member)) return;  // its supervisor needs no daemon
  if (should_give_up(answer.error(), time_for_a_restart(node_.settings()))) {
    protocol::Cancel cancel = failure(answer.error().message());
    cancel.set_lost_race(answer.error().error_number() == lost_race);
    return lead_->cancel(cancel);
  }
  members_to_retry_.push_back(&member);
  retry_.start(retry_delay, [this] {
    for (const protocol::JobNode* each : std::exchange(members_to_retry_, {})) ask_member(*each);
  });
}

bool Launch::should_give_up(const Error& why, std::chrono::milliseconds timeout) {
  const auto now = std::chrono::steady_clock::now();
  if (!troubled_since_) troubled_since_ = now;
  return is_refusal(why) || now - *troubled_since_ > timeout;
}

protocol::Call Launch::call_for(const protocol::JobNode& member, protocol::Part* (protocol::Call::*kind)()) const {
  protocol::Call call;
  *call.mutable_account() = lead_->record().account();
  protocol::Part& part = *(call.*kind)() = common_part_;
  part.set_ranks(member.ranks());
  if (member.name() != node_.settings().name) part.clear_cpus();
  *part.mutable_lead() = lead_->record().part().lead();
  part.mutable_lead()->set_address(node_.mesh.own_address());
  return call;
}

void Launch::end_members() {
  observer_.reset();
  retry_.cancel();
  reservations_.clear();
  calls_.clear();
  std::vector<Mesh::NodeCall> calls;
  for (const protocol::JobNode& member : members_) {
    if (!(members_asked_ || is_from_before_restart_) || lead_->info().state() == protocol::JobInfo::SUCCEEDED) break;
    if (member.name() == node_.settings().name) continue;
    protocol::EndPart& end = *calls.emplace_back(Mesh::NodeCall{member.name()}).call.mutable_end();
    end.set_job(lead_->id());
    *end.mutable_cancel() = failure(lead_->info().result().reason());
  }
  calls_.push_back(node_.mesh.gather(std::move(calls), [done = on_finished_](const auto& /*answers*/) { done(); }));
}

void Launches::add(std::shared_ptr<Job> lead) {
  const auto position = launches_.emplace(launches_.end());
  *position = std::make_unique<Launch>(node_, std::move(lead), [this, position] { launches_.erase(position); });
}

bool Launches::are_settled() const {
  return std::none_of(launches_.begin(), launches_.end(),
                      [](const auto& launch) { return launch->is_starting_members(); });
}

}  // namespace mpid

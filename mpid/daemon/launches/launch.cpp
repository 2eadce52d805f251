#include "mpid/daemon/launches/launch.hpp"

#include <algorithm>
#include <utility>

#include "mpid/daemon/jobs/results.hpp"

namespace mpid {

using namespace std::chrono_literals;

Launch::Launch(const Node& node, std::shared_ptr<Job> lead, Callback on_finished)
    : node_(node),
      lead_(std::move(lead)),
      on_finished_(std::move(on_finished)),
      members_(lead_->info().nodes().begin(), lead_->info().nodes().end()),
      common_part_(lead_->record().part()),
      observer_(lead_->observe([this] { advance(); })),
      retry_(node.loop),
      members_asked_(lead_->phase() != Job::Phase::starting && !lead_->record().held()) {
  common_part_.mutable_job()->clear_nodes();
  std::sort(members_.begin(), members_.end(), [](const auto& a, const auto& b) { return a.name() < b.name(); });
  if (lead_->record().held() && lead_->phase() == Job::Phase::supervised && !lead_->port() &&
      lead_->record().part().ranks() < lead_->info().ranks()) {
    lead_->ask_for_port();
  }
  retry_.start(0s, [this] { advance(); });
}

bool Launch::is_starting_members() const {
  return !lead_->has_ended() && !lead_->record().held() && (!members_asked_ || unanswered_ > 0);
}

void Launch::advance() {
  if (lead_->has_ended()) return end_members();
  if (lead_->record().has_cancel()) return reservations_.clear();
  if (members_asked_ || retry_.running()) return;
  if (lead_->record().held() && granted_ < members_.size()) return reserve_next();
  const bool needs_port = lead_->record().part().ranks() < lead_->info().ranks();
  if (lead_->phase() == Job::Phase::supervised && (lead_->port() || !needs_port)) start_members();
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
  const auto now = std::chrono::steady_clock::now();
  if (!troubled_since_) troubled_since_ = now;
  if (is_refusal(why) || now - *troubled_since_ > node_.settings().node_timeout) {
    return lead_->cancel(failure(why.message()));
  }
  retry_.start(250ms, [this] { advance(); });
}

void Launch::start_members() {
  members_asked_ = true;
  const protocol::Part& own_part = lead_->record().part();
  if (lead_->record().held()) {
    Result<Lease> cores = own_part.ranks() > 0 ? node_.cores.take(own_part) : Lease{};
    if (!cores) return lead_->cancel(failure(cores.error().context("node {}", node_.settings().name).message()));
    lead_->release(std::move(*cores));
  }
  for (const protocol::JobNode& member : members_) {
    if (member.name() == node_.settings().name) continue;
    ++unanswered_;
    const auto answered = [this](const Result<protocol::Answer>& answer) {
      if (!answer) lead_->cancel(failure(answer.error().message()));
      if (--unanswered_ == 0) reservations_.clear();  // the jobs there hold the cores now
    };
    calls_.push_back(node_.mesh.call(member.name(), call_for(member, &protocol::Call::mutable_start), answered));
  }
  if (unanswered_ == 0) reservations_.clear();
}

protocol::Call Launch::call_for(const protocol::JobNode& member, protocol::Part* (protocol::Call::*kind)()) const {
  protocol::Call call;
  *call.mutable_account() = lead_->record().account();
  protocol::Part& part = *(call.*kind)() = common_part_;
  part.set_ranks(member.ranks());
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
    if (!members_asked_ || lead_->info().state() == protocol::JobInfo::SUCCEEDED) break;
    if (member.name() == node_.settings().name) continue;
    protocol::EndPart& end = *calls.emplace_back(Mesh::NodeCall{member.name()}).call.mutable_end();
    end.set_job(lead_->id());
    *end.mutable_cancel() = failure(lead_->info().result().reason());
  }
  calls_.push_back(node_.mesh.gather(std::move(calls), [done = on_finished_](const auto& /*answers*/) { done(); }));
}

void Launches::add(std::shared_ptr<Job> lead) {
  const auto place = launches_.emplace(launches_.end());
  *place = std::make_unique<Launch>(node_, std::move(lead), [this, place] { launches_.erase(place); });
}

bool Launches::are_settled() const {
  return std::none_of(launches_.begin(), launches_.end(),
                      [](const auto& launch) { return launch->is_starting_members(); });
}

}  // namespace mpid

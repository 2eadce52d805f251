#include "mpid/daemon/launches/launch.hpp"

#include <algorithm>
#include <compare>
#include <iterator>
#include <utility>

#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/tree/ask_all.hpp"
#include "mpid/daemon/tree/job_tree.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

// All of a job's nodes in the order of their names. The one that took it is a branch of its own, since its part
// differs.
std::vector<Branch> branches_by_name(const protocol::Part& part) {
  const std::string& own = part.job().submit_node();
  std::vector<Branch> branches;
  for (const auto side : {std::strong_ordering::less, std::strong_ordering::equal, std::strong_ordering::greater}) {
    protocol::Tree tree =
        tree_of(part.job(), part.tree_width(), [&](const auto& name) { return name <=> own == side; });
    std::sort(tree.mutable_nodes()->begin(), tree.mutable_nodes()->end(),
              [](const auto& a, const auto& b) { return a.name() < b.name(); });
    std::ranges::move(branches_of(tree), std::back_inserter(branches));
  }
  return branches;
}

}  // namespace

Launch::Launch(const Node& node, std::shared_ptr<Job> lead, Callback on_finished)
    : node_(node),
      lead_(std::move(lead)),
      on_finished_(std::move(on_finished)),
      observer_(lead_->observe([this] { advance(); })),
      retry_(node.loop),
      is_from_before_restart_(lead_->phase() != Job::Phase::starting) {
  if (is_from_before_restart_ && !lead_->port() && has_other_nodes()) lead_->ask_for_port();
  retry_.start(0s, [this] { advance(); });
}

bool Launch::is_starting_members() const {
  return !lead_->has_ended() && !lead_->record().has_cancel() && !lead_->record().held() &&
         (!members_asked_ || (starts_ && !starts_->are_answered()));
}

void Launch::advance() {
  if (lead_->has_ended()) return end_members();
  if (lead_->record().has_cancel()) {
    retry_.cancel();
    return reservations_.reset();
  }
  if (has_started()) return leave_running_job();
  if (members_asked_ || retry_.running()) return;
  if (lead_->record().held() && !reservations_) return reserve();
  if (reservations_ && !reservations_->are_granted()) return;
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
  starts_.reset();
  if (lead_->record().held()) {
    const protocol::Part& own_part = lead_->record().part();
    const Result<Lease> cores = own_part.ranks() > 0 ? node_.cores.take(own_part) : Lease{};
    lead_->release(cores ? *cores : Lease{});
  }
  reservations_.reset();
}

void Launch::reserve() {
  const auto on_waiting = [this](const std::string& name) {
    troubled_since_.reset();
    lead_->wait_for(fmt::format("cores on node {}", name));
  };
  const auto on_failed = [this](const Error& why) {
    if (!members_asked_) retry_or_fail(why);
  };
  reservations_.emplace(node_.mesh, call_with(&protocol::Call::mutable_reserve),
                        branches_by_name(lead_->record().part()),
                        Reservations::Handlers{on_waiting, [this] { advance(); }, on_failed});
}

// The job keeps waiting through the restart of a daemon, though it loses its places in the queues.
void Launch::retry_or_fail(const Error& why) {
  reservations_.reset();
  const auto now = std::chrono::steady_clock::now();
  if (!troubled_since_) troubled_since_ = now;
  if (is_refusal(why) || now - *troubled_since_ > node_.settings().node_timeout)
    return lead_->cancel(failure(why.message()));
  retry_.start(retry_delay, [this] { advance(); });
}

void Launch::start_members() {
  members_asked_ = true;
  const protocol::Part& own_part = lead_->record().part();
  if (lead_->record().held()) {
    Result<Lease> cores = own_part.ranks() > 0 ? node_.cores.take(own_part) : Lease{};
    if (!cores) return lead_->cancel(failure(cores.error().context("node {}", node_.settings().name).message()));
    lead_->release(std::move(*cores));
  }
  if (!has_other_nodes()) return reservations_.reset();
  const auto on_failed = [this](const Error& why) {
    protocol::Cancel cancel = failure(why.message());
    cancel.set_lost_race(why.error_number() == lost_race);
    if (!has_started()) lead_->cancel(cancel);
  };
  const auto on_started = [this] { reservations_.reset(); };  // the jobs there hold the cores now
  starts_.emplace(node_, call_with(&protocol::Call::mutable_start), members_of(own_part),
                  MemberStarts::Handlers{on_started, on_failed});
}

protocol::Call Launch::call_with(protocol::Part* (protocol::Call::*kind)()) const {
  protocol::Call call;
  *call.mutable_account() = lead_->record().account();
  protocol::Part& part = *(call.*kind)() = lead_->record().part();
  part.mutable_job()->clear_nodes();
  part.mutable_job()->clear_waits_for();
  part.mutable_lead()->set_address(node_.mesh.own_address());
  return call;
}

void Launch::end_members() {
  observer_.reset();
  retry_.cancel();
  reservations_.reset();
  starts_.reset();
  const bool may_run =
      (members_asked_ || is_from_before_restart_) && lead_->info().state() != protocol::JobInfo::SUCCEEDED;
  protocol::Call call;
  call.mutable_end()->set_job(lead_->id());
  *call.mutable_end()->mutable_cancel() = failure(lead_->info().result().reason());
  ending_ = ask_all(node_, may_run ? members_of(lead_->record().part()) : protocol::Tree{}, call,
                    [done = on_finished_](const auto& /*answers*/) { done(); });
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

#include "mpid/daemon/launches/launch.hpp"

#include <algorithm>
#include <utility>

#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/tree/ask_all.hpp"
#include "mpid/daemon/tree/job_tree.hpp"

namespace mpid {

using namespace std::chrono_literals;

Launch::Launch(const Node& node, std::shared_ptr<Job> lead, Callback on_finished)
    : node_(node),
      lead_(std::move(lead)),
      on_finished_(std::move(on_finished)),
      observer_(lead_->observe([this] { advance(); })),
      retry_(node.loop),
      is_from_before_restart_(lead_->phase() != Job::Phase::starting) {
  if (is_from_before_restart_ && !lead_->port() && has_other_nodes() && !lead_->record().held()) lead_->ask_for_port();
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
    return claim_.reset();
  }
  if (has_started()) return leave_running_job();
  if (members_asked_ || retry_.running()) return;
  if (lead_->record().held()) {
    if (!claim_) claim_cores();
    if (cores_ == Cores::granted && lead_->phase() == Job::Phase::supervised) release_lead();
    return;
  }
  if (lead_->phase() != Job::Phase::supervised || (has_other_nodes() && !lead_->port())) return;
  if (is_from_before_restart_ && has_other_nodes() && node_.mesh.own_address().empty()) return await_own_address();
  start_members();
}

// The lead takes only its first Release, so a daemon that follows this one must find the placement that it names.
void Launch::claim_cores() {
  const Callback go_on = lifetime_.guard([this] {
    cores_ = Cores::granted;
    advance();
  });
  const auto on_granted = [this, go_on] {
    if (!lead_->record().movable() || lead_->phase() != Job::Phase::supervised) return go_on();
    lead_->held_record().set_movable(false);
    lead_->save([go_on](const Result<void>& /*saved*/) { go_on(); });
  };
  claim_.emplace(node_, lead_->held_record(), /*is_patient=*/true,
                 Claim::Handlers{.on_waiting = std::bind_front(&Job::wait_for, lead_.get()),
                                 .on_granted = on_granted,
                                 .on_failed = [this](const Error& why) { lead_->cancel(failure(why.message())); }});
}

void Launch::release_lead() {
  cores_ = Cores::taken;
  const protocol::Part& own_part = lead_->record().part();
  Result<Lease> cores = own_part.ranks() > 0 ? node_.cores.take(own_part) : Lease{};
  if (!cores && !has_started()) return lead_->cancel(failure(cores.error().context("node {}", node_.settings().name)));
  lead_->release(cores ? std::move(*cores) : Lease{});
  if (has_other_nodes() && !lead_->port()) lead_->ask_for_port();
}

// Once the ranks run, failures between daemons no longer affect the job. If the job is still marked as held, a daemon
// released it and died before it could record that.
void Launch::leave_running_job() {
  members_asked_ = true;
  retry_.cancel();
  starts_.reset();
  if (lead_->record().held() && cores_ != Cores::taken) release_lead();
  claim_.reset();
}

void Launch::await_own_address() {
  if (std::chrono::steady_clock::now() - created_ < node_.settings().node_timeout)
    return retry_.start(retry_delay, [this] { advance(); });
  lead_->cancel(failure(fmt::format("node {} has reached no other node since mpid restarted", node_.settings().name)));
}

void Launch::start_members() {
  members_asked_ = true;
  if (!has_other_nodes()) return claim_.reset();
  const auto on_failed = [this](const Error& why) {
    if (!has_started()) lead_->cancel(failure(why));
  };
  const auto on_started = [this] { claim_.reset(); };  // the jobs there hold the cores now
  protocol::Call start = call_with(lead_->record(), &protocol::Call::mutable_start);
  start.mutable_start()->mutable_lead()->set_address(node_.mesh.own_address());
  starts_.emplace(node_, std::move(start), members_of(lead_->record().part()),
                  MemberStarts::Handlers{on_started, on_failed});
}

void Launch::end_members() {
  observer_.reset();
  retry_.cancel();
  claim_.reset();
  starts_.reset();
  growth_.reset();
  const bool may_run =
      (members_asked_ || is_from_before_restart_) && lead_->info().state() != protocol::JobInfo::SUCCEEDED;
  protocol::Call call;
  call.mutable_end()->set_job(lead_->id());
  call.mutable_end()->set_attempt(lead_->record().part().attempt());
  *call.mutable_end()->mutable_cancel() = failure(lead_->info().result().reason());
  ending_ = ask_all(node_, may_run ? members_of(lead_->record().part()) : protocol::Tree{}, call,
                    [done = on_finished_](const auto& /*answers*/) { done(); });
}

std::shared_ptr<Job> Launches::start(protocol::Record record, Lease cores, protocol::Assignment assignment, Fd client,
                                     bool is_clients_child) {
  assignment.set_rank_address(node_.mesh.own_address());
  assignment.set_listen_address(node_.mesh.listen_address());
  std::shared_ptr<Job> lead = node_.jobs.add(std::move(record), std::move(cores));
  is_clients_child ? lead->start_through_client(std::move(assignment), std::move(client))
                   : lead->start(std::move(assignment), std::move(client));
  add(lead);
  return lead;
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

#include "mpid/daemon/detached/detached_job.hpp"

#include <algorithm>
#include <utility>

#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/launches/placing.hpp"
#include "mpid/daemon/launches/plan.hpp"
#include "mpid/daemon/tree/ask_all.hpp"
#include "mpid/daemon/tree/job_tree.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr int max_lost_races = 8;

void choose_lead(const Node& node, protocol::Part& part) {
  protocol::JobInfo& job = *part.mutable_job();
  job.set_lead_node(job.submit_node());
  if (part.ranks() > 0 || !node.mesh.state_of(job.nodes(0).name()).has_terms()) return;
  job.set_lead_node(job.nodes(0).name());
  part.set_ranks(job.nodes(0).ranks());
}

}  // namespace

void DetachedJob::proceed() {
  if (record_.sent_ms() != 0) return watch_lead();
  record_.has_cancel() ? end(result_of(record_.cancel())) : claim_cores();
}

void DetachedJob::stop() { watch_ ? pass_on_cancel() : end(result_of(record_.cancel())); }

void DetachedJob::changed() {
  Submitted::changed();
  node_.detached.note_change(*this);
}

void DetachedJob::claim_cores() {
  clear_placement(record_);
  record_.clear_sent_ms();
  record_.mutable_part()->clear_lead();
  mutable_info().clear_lead_node();
  claim_.emplace(node_, record_, is_accepted(),
                 Claim::Handlers{.on_waiting = [this](const std::string& what) { wait_for(what); },
                                 .on_granted = [this] { send(); },
                                 .on_failed = [this](const Error& why) { end(result_of(failure(why.message()))); }});
}

// The record comes first, or a daemon that follows this one could start the job a second time.
void DetachedJob::send() {
  if (node_.detached.is_paused() && is_accepted()) return;
  granted_at_ = std::chrono::steady_clock::now();
  choose_lead(node_, *record_.mutable_part());
  if (const Result<void> made = make_job_key(node_, record_); !made) return end(result_of(failure(made.error())));
  record_.set_sent_ms(wall_clock_ms());
  mutable_info().clear_waits_for();
  save([this](const Result<void>& saved) {
    if (is_finishing()) return;
    is_first_call_ = true;
    if (saved) return watch_lead();
    const Error why = saved.error().context("node {} cannot keep the job's record", node_.settings().name);
    if (!is_accepted()) return end(result_of(failure(why.message())));
    claim_.reset();
    record_.clear_sent_ms();
    clear_placement(record_);
    wait_for("its disk: " + why.message());
    pause_.start(5s, [this] { claim_cores(); });
  });
}

void DetachedJob::watch_lead() {
  const auto on_lost = [this](const Error& why) {
    const bool is_refused = is_refusal(why) && why.error_number() != unknown_job;
    if (why.error_number() == unknown_job && record_.has_cancel()) return end(result_of(record_.cancel()));
    place_again_or_end(
        result_of(failure(is_refused ? why : why.context("lost the job's lead on node {}", info().lead_node()))));
  };
  watch_.emplace(node_, *record_.mutable_part(),
                 LeadWatch::Handlers{.make_call = [this] { return call_to_lead(); },
                                     .on_answer = [this](const protocol::Answer& answer) { hear(answer.job()); },
                                     .on_result = [this](const auto& result) { place_again_or_end(result); },
                                     .on_lost = on_lost});
  changed();
}

protocol::Call DetachedJob::call_to_lead() {
  protocol::Call call;
  *call.mutable_account() = record_.account();
  call.set_for_lead(true);
  call.set_watch(id());
  if (!record_.has_submit() || record_.has_cancel()) return call;
  protocol::LeadOrder& order = *call.mutable_lead();
  *order.mutable_part() = record_.part();
  *order.mutable_assignment() = assignment_of_lead(node_, record_);
  order.mutable_assignment()->set_submission(record_.submit().submission());
  order.mutable_assignment()->set_readers(readers_.use_count() - 1);
  const std::uint64_t now_ms = wall_clock_ms();
  if (!std::exchange(is_first_call_, false))
    order.set_age_ms(std::max(now_ms, record_.sent_ms()) - std::min(now_ms, record_.sent_ms()) + 1);
  return call;
}

void DetachedJob::hear(const protocol::JobInfo& led) {
  if (led.started_ms() != 0 && record_.has_submit()) {
    claim_.reset();
    record_.clear_submit();
    record_.clear_layout();
    if (granted_at_.time_since_epoch() != 0s) node_.jobs.count_start(std::chrono::steady_clock::now() - granted_at_);
    accept();
  }
  if (led.result().lost_race()) return place_again_or_end(led.result());
  if (led.has_result()) {
    watch_.reset();
    claim_.reset();
    return finish(led, /*is_in_history=*/led.lead_node() == node_.settings().name);
  }
  if (record_.has_cancel()) pass_on_cancel();
  changed();
  if (led.state() != protocol::JobInfo::RUNNING) return;
  mutable_info() = led;
  save();
}

// A member passes a cancel on to its lead, so that works while the daemon there is away.
void DetachedJob::pass_on_cancel() {
  protocol::Call call;
  call.mutable_end()->set_job(id());
  *call.mutable_end()->mutable_cancel() = record_.cancel();
  call.mutable_end()->set_with_own_grace(!record_.hurried());
  cancelling_ = node_.mesh.call(info().lead_node(), call, [this, call](const Result<protocol::Answer>& answer) {
    if (!answer) cancelling_ = ask_all(node_, members_of(record_.part()), call, [](const auto& /*answers*/) {});
  });
}

void DetachedJob::place_again_or_end(const protocol::JobResult& result) {
  if (!result.lost_race() || !record_.has_submit() || ++lost_races_ > max_lost_races) return end(result);
  if (record_.has_cancel()) return end(result_of(record_.cancel()));
  watch_.reset();
  record_.set_held(true);
  claim_cores();
  save();
  changed();
}

void DetachedJob::end(const protocol::JobResult& result) {
  watch_.reset();
  claim_.reset();
  pause_.cancel();
  protocol::JobResult last = result;
  last.clear_lost_race();
  finish(last);
}

}  // namespace mpid

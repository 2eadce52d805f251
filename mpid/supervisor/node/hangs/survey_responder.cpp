#include "mpid/supervisor/node/hangs/survey_responder.hpp"

#include "mpid/base/snapshot.hpp"
#include "mpid/base/wire_codec.hpp"
#include "mpid/containment/descendants.hpp"
#include "mpid/supervisor/common/limits.hpp"
#include "mpid/supervisor/common/messages.hpp"

namespace mpid {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds time_between_checks{25};

bool is_stopped(pid_t pid) {
  const Result<ProcessStatus> status = read_process_status(pid);
  return status && status->stopped;
}

std::vector<wire::CodeAddress> callers_in(const std::string& encoded_snapshot) {
  const Result<wire::Snapshot> snapshot = wire::decode_fields<wire::Snapshot>(encoded_snapshot);
  return snapshot ? snapshot->callers : std::vector<wire::CodeAddress>{};
}

}  // namespace

SurveyResponder::SurveyResponder(const JobContext& job, MpiRanks& mpi_ranks)
    : job_(job), mpi_ranks_(mpi_ranks), timer_(job.loop) {
  mpi_ranks.on_snapshot = std::bind_front(&SurveyResponder::take_snapshot, this);
}

void SurveyResponder::begin(protocol::Survey survey, std::map<RankKey, pid_t> running) {
  cancel();
  survey_ = std::move(survey);
  deadline_ = MpiRanks::Clock::now() + milliseconds{survey_.timeout_ms()};
  pids_ = std::move(running);
  for (auto& [key, pid] : pids_) {
    statuses_[key].set_survey(survey_.number());
    MpiRanks::Rank* rank = mpi_ranks_.find(key);
    if (rank == nullptr || !rank->in_mpi()) continue;
    pid = rank->pid;
    if (rank->sleeping_wait() == 0) continue;
    awaited_.insert(key);
    ask(*rank);
  }
  await_snapshots();
}

void SurveyResponder::cancel() {
  timer_.cancel();
  lookup_.reset();
  statuses_.clear();
  awaited_.clear();
}

// A rank has at most one open question, or they would pile up for a rank that is stopped.
void SurveyResponder::ask(MpiRanks::Rank& rank) const {
  if (!std::exchange(rank.owes_snapshot, true)) rank.ask(survey_.question());
}

void SurveyResponder::take_snapshot(RankKey key, std::string_view snapshot) {
  MpiRanks::Rank* rank = mpi_ranks_.find(key);
  if (rank == nullptr || !rank->in_mpi()) return;
  rank->owes_snapshot = false;
  if (!awaited_.contains(key) || snapshot.size() > max_snapshot_bytes) return;
  const Result<wire::Snapshot> decoded = wire::decode_fields<wire::Snapshot>(snapshot);
  if (!decoded) return;
  if (decoded->survey != survey_.number()) return ask(*rank);
  statuses_.at(key).set_snapshot(std::string{snapshot});
  awaited_.erase(key);
  if (awaited_.empty()) await_snapshots();
}

// Polls, since no event reports that a rank has left its wait or has been stopped, and so will not answer.
void SurveyResponder::await_snapshots() {
  if (awaited_.empty() || MpiRanks::Clock::now() > deadline_) return look_up();
  timer_.start(time_between_checks, [this] {
    std::erase_if(awaited_, [this](RankKey key) {
      const MpiRanks::Rank* rank = mpi_ranks_.find(key);
      return rank == nullptr || rank->sleeping_wait() == 0 || is_stopped(rank->pid);
    });
    await_snapshots();
  });
}

void SurveyResponder::look_up() {
  timer_.cancel();
  awaited_.clear();
  protocol::Lookup lookup;
  bool is_needed = survey_.with_stacks() && !statuses_.empty();
  for (auto& [key, status] : statuses_) {
    *status.mutable_rank() = make_rank_id(key.world, key.rank);
    if (const MpiRanks::Rank* rank = mpi_ranks_.find(key)) {
      const MpiRanks::Call call = rank->last_call();
      status.set_in_mpi(rank->in_mpi());
      status.set_finalizing(rank->finalizing);
      status.set_last_call(call.name);
      status.set_in_call(call.under_way);
    }
    if (!survey_.with_call_sites()) continue;
    status.set_pid(static_cast<std::uint32_t>(pids_.at(key)));
    status.set_stopped(status.snapshot().empty() && is_stopped(pids_.at(key)));
    is_needed |= !status.snapshot().empty();
    add_callers(lookup, callers_in(status.snapshot()));
    if (survey_.with_stacks()) lookup.add_pids(static_cast<std::uint32_t>(pids_.at(key)));
  }
  if (!is_needed) return report();
  const milliseconds limit = survey_.with_stacks() ? time_for_stacks : milliseconds{survey_.timeout_ms()};
  lookup_.emplace(job_.loop, std::move(lookup), limit, std::bind_front(&SurveyResponder::take_found, this));
}

void SurveyResponder::take_found(const Result<protocol::Found>& found) {
  int index = 0;
  for (auto& [key, status] : statuses_) {
    if (found && index < found->call_sites_size()) status.set_call_site(found->call_sites(index));
    if (found && index < found->processes_size()) {
      *status.mutable_threads() = found->processes(index).threads();
    } else if (survey_.with_stacks()) {
      status.add_threads()->set_failure(found ? "the time ran out before their turn" : found.error().message());
    }
    ++index;
  }
  report();
}

void SurveyResponder::report() {
  for (auto& [key, status] : statuses_) {
    protocol::ToLead message;
    *message.mutable_rank_status() = std::move(status);
    job_.send(std::move(message));
  }
  cancel();
  protocol::ToLead message;
  message.set_surveyed(survey_.number());
  job_.send(std::move(message));
}

}  // namespace mpid

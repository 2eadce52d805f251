#include "mpid/supervisor/hangs/surveyor.hpp"

#include "mpid/base/snapshot.hpp"
#include "mpid/base/wire_codec.hpp"
#include "mpid/containment/descendants.hpp"
#include "mpid/supervisor/hangs/limits.hpp"
#include "mpid/supervisor/messages.hpp"

namespace mpid {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds time_between_checks{25};

bool is_stopped(pid_t pid) {
  const Result<ProcessStatus> status = read_process_status(pid);
  return status && status->stopped;
}

protocol::Lookup::Callers callers_in(const std::string& encoded_snapshot) {
  protocol::Lookup::Callers callers;
  const Result<wire::Snapshot> snapshot = wire::decode_fields<wire::Snapshot>(encoded_snapshot);
  if (!snapshot) return callers;
  for (const wire::CodeAddress& caller : snapshot->callers) {
    protocol::Lookup::Address& address = *callers.add_addresses();
    address.set_file(caller.file);
    address.set_address(caller.address);
  }
  return callers;
}

}  // namespace

Surveyor::Surveyor(const JobContext& job, MpiRanks& mpi_ranks) : job_(job), mpi_ranks_(mpi_ranks), timer_(job.loop) {
  mpi_ranks.on_snapshot = std::bind_front(&Surveyor::take_snapshot, this);
}

void Surveyor::begin(protocol::Survey survey, std::map<RankKey, pid_t> running) {
  cancel();
  survey_ = std::move(survey);
  deadline_ = MpiRanks::Clock::now() + milliseconds{survey_.patience_ms()};
  pids_ = std::move(running);
  for (auto& [key, pid] : pids_) {
    sightings_[key].set_survey(survey_.number());
    MpiRanks::Rank* rank = mpi_ranks_.find(key);
    if (rank == nullptr || !rank->in_mpi()) continue;
    pid = rank->pid;
    if (rank->sleeping_wait() == 0) continue;
    awaited_.insert(key);
    ask(*rank);
  }
  await_snapshots();
}

void Surveyor::cancel() {
  timer_.cancel();
  lookup_.reset();
  sightings_.clear();
  awaited_.clear();
}

// One question at a time, or they would pile up for a rank that is stopped.
void Surveyor::ask(MpiRanks::Rank& rank) const {
  if (!std::exchange(rank.owes_snapshot, true)) rank.ask(survey_.question());
}

void Surveyor::take_snapshot(RankKey key, std::string_view snapshot) {
  MpiRanks::Rank* rank = mpi_ranks_.find(key);
  if (rank == nullptr || !rank->in_mpi()) return;
  rank->owes_snapshot = false;
  if (!awaited_.contains(key) || snapshot.size() > max_snapshot_bytes) return;
  const Result<wire::Snapshot> decoded = wire::decode_fields<wire::Snapshot>(snapshot);
  if (!decoded) return;
  if (decoded->survey != survey_.number()) return ask(*rank);
  sightings_.at(key).set_snapshot(std::string{snapshot});
  awaited_.erase(key);
  if (awaited_.empty()) await_snapshots();
}

// No event tells that a rank has left its wait, or has been stopped, instead of answering.
void Surveyor::await_snapshots() {
  if (awaited_.empty() || MpiRanks::Clock::now() > deadline_) return look_up();
  timer_.start(time_between_checks, [this] {
    std::erase_if(awaited_, [this](RankKey key) {
      const MpiRanks::Rank* rank = mpi_ranks_.find(key);
      return rank == nullptr || rank->sleeping_wait() == 0 || is_stopped(rank->pid);
    });
    await_snapshots();
  });
}

void Surveyor::look_up() {
  timer_.cancel();
  awaited_.clear();
  protocol::Lookup lookup;
  bool is_needed = survey_.with_stacks() && !sightings_.empty();
  for (auto& [key, sighting] : sightings_) {
    *sighting.mutable_rank() = make_rank_id(key.world, key.rank);
    if (const MpiRanks::Rank* rank = mpi_ranks_.find(key)) {
      const MpiRanks::Call call = rank->last_call();
      sighting.set_in_mpi(rank->in_mpi());
      sighting.set_finalizing(rank->finalizing);
      sighting.set_last_call(call.name);
      sighting.set_in_call(call.under_way);
    }
    if (!survey_.with_places()) continue;
    sighting.set_stopped(sighting.snapshot().empty() && is_stopped(pids_.at(key)));
    is_needed |= !sighting.snapshot().empty();
    *lookup.add_callers() = callers_in(sighting.snapshot());
    if (survey_.with_stacks()) lookup.add_pids(static_cast<std::uint32_t>(pids_.at(key)));
  }
  if (!is_needed) return report();
  const milliseconds limit = survey_.with_stacks() ? time_for_stacks : milliseconds{survey_.patience_ms()};
  lookup.set_patience_ms(static_cast<std::uint32_t>(limit.count() * 3 / 4));
  lookup_.emplace(job_.loop, lookup, limit, std::bind_front(&Surveyor::take_found, this));
}

void Surveyor::take_found(const Result<protocol::Found>& found) {
  int index = 0;
  for (auto& [key, sighting] : sightings_) {
    if (found && index < found->places_size()) sighting.set_place(found->places(index));
    if (found && index < found->processes_size()) {
      *sighting.mutable_threads() = found->processes(index).threads();
    } else if (survey_.with_stacks()) {
      sighting.add_threads()->set_failure(found ? "the time ran out before their turn" : found.error().message());
    }
    ++index;
  }
  report();
}

void Surveyor::report() {
  for (auto& [key, sighting] : sightings_) {
    protocol::ToLead message;
    *message.mutable_sighting() = std::move(sighting);
    job_.send(std::move(message));
  }
  cancel();
  protocol::ToLead message;
  message.set_surveyed(survey_.number());
  job_.send(std::move(message));
}

}  // namespace mpid

#include "mpid/supervisor/node/hangs/mpi_ranks.hpp"

#include <algorithm>
#include <cstring>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using std::chrono::duration_cast;
using std::chrono::microseconds;
using std::chrono::nanoseconds;

constexpr std::chrono::milliseconds time_between_looks{400};

}  // namespace

MpiRanks::Call MpiRanks::Rank::last_call() const {
  if (!in_mpi()) return final_call;
  char call[sizeof vitals->call + 1] = {};
  std::memcpy(call, vitals->call, sizeof vitals->call);
  if (call[1] == '\0') return {.name = "MPI_Init"};       // no call is recorded before MPI_Init returns
  const char* prefix = call[1] == '_' ? "MPIX" : "MPI_";  // the fourth letter's place says whether it is under way
  return {.name = prefix + printable(call + 1), .under_way = call[0] != '\0'};
}

void MpiRanks::join(RankKey key, Rank rank) {
  ranks_.insert_or_assign(key, std::move(rank));
  if (job_.settings.on_deadlock != OnDeadlock::ignore && !timer_.running()) {
    timer_.start(time_between_looks, [this] { look(); });
  }
}

void MpiRanks::begin_finalizing(RankKey key) {
  Rank* rank = find(key);
  if (rank == nullptr || !rank->in_mpi()) return;
  rank->finalizing = true;
  rank->began_finalizing = Clock::now();
  rank->waited_before_finalizing = nanoseconds{rank->vitals->waited_ns.load()};
}

void MpiRanks::leave(RankKey key) {
  Rank* rank = find(key);
  if (rank == nullptr || !rank->in_mpi()) return;
  account(key, *rank);
  Call call = rank->last_call();
  call.under_way &= !rank->finalizing;
  *rank = {.final_call = std::move(call)};
}

void MpiRanks::end(protocol::RankEnded& ended) {
  const RankKey key = key_of(ended.rank());
  leave(key);
  if (const auto rank = ranks_.extract(key)) {
    ended.set_last_call(rank.mapped().final_call.name);
    ended.set_in_call(rank.mapped().final_call.under_way);
  }
}

MpiRanks::Rank* MpiRanks::find(RankKey key) {
  const auto found = ranks_.find(key);
  return found == ranks_.end() ? nullptr : &found->second;
}

void MpiRanks::look() {
  protocol::ToLead message;
  protocol::NodeActivity& activity = *message.mutable_activity();
  activity.set_all_asleep(true);
  bool any_in_mpi = false;
  for (auto& [key, rank] : ranks_) {
    if (!rank.in_mpi()) continue;
    any_in_mpi = true;
    const std::uint64_t wait = rank.sleeping_wait();
    const bool asleep = std::exchange(rank.wait_at_last_look, wait) == wait && wait != 0;
    if (!asleep) activity.set_all_asleep(false);
    if (asleep && !rank.finalizing) activity.set_some_waiting(true);
    if (rank.finalizing) activity.set_some_finalizing(true);
  }
  if (any_in_mpi) timer_.start(time_between_looks, [this] { look(); });
  const std::string report = message.SerializeAsString();
  if (std::exchange(reported_activity_, report) != report) job_.send(std::move(message));
}

// A rank adds a sleep to its vitals only when it wakes, so the supervisor measures its time in MPI_Finalize.
void MpiRanks::account(RankKey key, const Rank& rank) {
  const Clock::time_point now = Clock::now();
  const nanoseconds lifetime = std::max(now - rank.joined, nanoseconds{1});
  const nanoseconds waited = std::clamp(rank.finalizing ? rank.waited_before_finalizing + (now - rank.began_finalizing)
                                                        : nanoseconds{rank.vitals->waited_ns.load()},
                                        nanoseconds{}, lifetime);
  usage_.set_lifetime_us(usage_.lifetime_us() + duration_cast<microseconds>(lifetime).count());
  usage_.set_waited_us(usage_.waited_us() + duration_cast<microseconds>(waited).count());

  protocol::RankShare share;
  share.set_world(key.world);
  share.set_rank(key.rank);
  share.set_share(static_cast<double>(waited.count()) / static_cast<double>(lifetime.count()));
  if (!usage_.has_least_waiting() || share.share() < usage_.least_waiting().share())
    *usage_.mutable_least_waiting() = share;
  if (!usage_.has_most_waiting() || share.share() > usage_.most_waiting().share())
    *usage_.mutable_most_waiting() = share;

  usage_.mutable_bytes_sent()->Resize(std::size(rank.vitals->bytes_sent), 0);
  for (int kind = 0; kind < usage_.bytes_sent_size(); ++kind) {
    usage_.set_bytes_sent(kind, usage_.bytes_sent(kind) + rank.vitals->bytes_sent[kind]);
  }
}

}  // namespace mpid

#include "mpid/supervisor/lead/hangs/proof.hpp"

#include <algorithm>
#include <map>

#include "mpid/supervisor/common/limits.hpp"

namespace mpid {
namespace {

using WorldId = std::uint64_t;

bool is_idle(const wire::Snapshot& snapshot) {
  return snapshot.settled && (snapshot.finished || !snapshot.has_other_threads) &&
         std::none_of(snapshot.waits.begin(), snapshot.waits.end(),
                      [](const wire::Wait& wait) { return wait.open_ended; });
}

std::vector<wire::Traffic> traffic_by_world(const wire::Snapshot& snapshot) {
  std::vector<wire::Traffic> traffic = snapshot.traffic;
  std::erase_if(traffic, [](const wire::Traffic& each) { return each.with.rank != wire::Process::any; });
  return traffic;
}

const wire::Snapshot* snapshot_in(const SurveyResult& survey, RankKey key) {
  const auto found = survey.ranks.find(key);
  if (found == survey.ranks.end()) return nullptr;
  const std::optional<wire::Snapshot>& snapshot = found->second.snapshot;
  return snapshot ? &*snapshot : nullptr;
}

bool stayed_idle(const wire::Snapshot* before, const wire::Snapshot& after) {
  return before != nullptr && is_idle(*before) && is_idle(after) && before->world == after.world &&
         before->world_size == after.world_size && before->wait_number == after.wait_number &&
         traffic_by_world(*before) == traffic_by_world(after);
}

struct WorldSum {
  std::uint32_t size = 0;
  std::uint32_t idle_ranks = 0;
  std::optional<RankKey> first_waiter;  // one that is not in MPI_Finalize
  std::map<WorldId, wire::Traffic> traffic;
};

std::map<WorldId, WorldSum> sum_idle_ranks(const SurveyResult& first, const SurveyResult& second) {
  std::map<WorldId, WorldSum> worlds;
  for (const auto& [key, surveyed] : second.ranks) {
    if (!surveyed.snapshot || !stayed_idle(snapshot_in(first, key), *surveyed.snapshot)) continue;
    WorldSum& world = worlds[surveyed.snapshot->world];
    world.size = surveyed.snapshot->world_size;
    ++world.idle_ranks;
    if (!world.first_waiter && !surveyed.status.finalizing()) world.first_waiter = key;
    for (const wire::Traffic& traffic : traffic_by_world(*surveyed.snapshot)) {
      wire::Traffic& sum = world.traffic[traffic.with.world];
      sum.sent += traffic.sent;
      sum.received += traffic.received;
      sum.connected |= traffic.connected;
    }
  }
  return worlds;
}

bool nothing_in_flight(const wire::Traffic& one_side, const wire::Traffic& other_side) {
  return one_side.sent == other_side.received && one_side.received == other_side.sent;
}

bool may_be_woken(WorldId id, const WorldSum& world, const std::map<WorldId, WorldSum>& still_worlds) {
  if (world.idle_ranks != world.size || !world.first_waiter) return true;
  return std::any_of(world.traffic.begin(), world.traffic.end(), [&](const auto& entry) {
    if (!entry.second.connected) return false;
    const auto other = still_worlds.find(entry.first);
    if (other == still_worlds.end()) return true;
    const auto back = other->second.traffic.find(id);
    return back == other->second.traffic.end() || !nothing_in_flight(entry.second, back->second);
  });
}

std::optional<Deadlock> prove_standstill(const SurveyResult& first, const SurveyResult& second) {
  std::map<WorldId, WorldSum> worlds = sum_idle_ranks(first, second);
  const auto is_awake = [&](const auto& entry) { return may_be_woken(entry.first, entry.second, worlds); };
  while (std::erase_if(worlds, is_awake) != 0) {
  }
  std::optional<Deadlock> deadlock;
  for (const auto& [id, world] : worlds) {
    const RankKey waiter = world.first_waiter.value_or(RankKey{});
    if (!deadlock || waiter < deadlock->waiter) deadlock = Deadlock{.waiter = waiter};
  }
  return deadlock;
}

bool is_finished(const SurveyedRank* surveyed) {
  return surveyed != nullptr && surveyed->snapshot && surveyed->snapshot->finished && surveyed->snapshot->settled;
}

// A finished rank still serves the windows that it has not freed, so one-sided needs do not count.
std::vector<Deadlock> find_waits_for_finished(const SurveyResult& survey) {
  std::vector<Deadlock> found;
  for (const auto& [key, surveyed] : survey.ranks) {
    if (!surveyed.snapshot || !surveyed.snapshot->settled) continue;
    for (std::size_t index = 0; index < surveyed.snapshot->waits.size(); ++index) {
      const wire::Wait& wait = surveyed.snapshot->waits[index];
      if (wait.needs_only_one || wait.open_ended || (wait.revocable && surveyed.snapshot->has_other_threads)) continue;
      for (std::size_t need = 0; need < wait.needs.size(); ++need) {
        const wire::Transfer& transfer = wait.needs[need];
        if (transfer.purpose == wire::Transfer::Purpose::other || transfer.peer.world != surveyed.snapshot->world)
          continue;
        if (is_finished(survey.find(transfer.peer))) found.push_back({key, index, need});
      }
    }
  }
  return found;
}

const wire::Traffic* traffic_with(const wire::Snapshot* snapshot, const wire::Process& other) {
  if (snapshot == nullptr) return nullptr;
  const auto found = std::find_if(snapshot->traffic.begin(), snapshot->traffic.end(),
                                  [&](const wire::Traffic& each) { return each.with == other; });
  return found == snapshot->traffic.end() ? nullptr : &*found;
}

bool waits_for_finalizing_rank(const Deadlock& candidate, const SurveyResult& first, const SurveyResult& second) {
  const wire::Snapshot& waiter = *snapshot_in(second, candidate.waiter);
  const wire::Process& peer = waiter.waits[candidate.wait].needs[candidate.need].peer;
  const wire::Traffic* before = traffic_with(snapshot_in(first, candidate.waiter), peer);
  const wire::Traffic* after = traffic_with(&waiter, peer);
  const wire::Traffic* peers_side =
      traffic_with(snapshot_in(second, {candidate.waiter.world, peer.rank}), {waiter.world, candidate.waiter.rank});
  return is_finished(first.find(peer)) && before != nullptr && after != nullptr && peers_side != nullptr &&
         *before == *after && nothing_in_flight(*after, *peers_side);
}

}  // namespace

std::optional<std::vector<wire::Process>> find_suspects(const SurveyResult& first) {
  std::vector<wire::Process> suspects;
  for (const Deadlock& candidate : find_waits_for_finished(first)) {
    if (suspects.size() < max_suspects)
      suspects.push_back({snapshot_in(first, candidate.waiter)->world, candidate.waiter.rank});
  }
  if (suspects.empty() && !prove_standstill(first, first)) return std::nullopt;
  return suspects;
}

std::optional<Deadlock> prove_deadlock(const SurveyResult& first, const SurveyResult& second) {
  for (const Deadlock& candidate : find_waits_for_finished(second)) {
    if (waits_for_finalizing_rank(candidate, first, second)) return candidate;
  }
  return prove_standstill(first, second);
}

}  // namespace mpid

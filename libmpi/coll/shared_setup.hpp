// How the members of a communicator on one node come by shared memory for their collectives.
//
// Setting it up takes longer than many short collectives. So a communicator does that only once it has been much used,
// and the memory then also serves all later ones that have the same members there. That is safe because a blocking
// collective in shared memory makes each member wait for all others: they must call those of all their communicators in
// one order. It does not hold if one of them has threads that call MPI at the same time, nor for a session's
// communicators, which other threads may use. Those get memory of their own, as do all in a job that outlives its
// ranks.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "libmpi/coll/schedule.hpp"
#include "libmpi/coll/shared_team.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {

struct TeamMemory {
  Mapping mapping;  // empty on all members, or on none
  bool may_serve_others = false;
};

// Collective over the team.
TeamMemory map_team_memory(Schedule& schedule, const Team& team, std::uint64_t bytes);

// Counts a call that could use a `Shared` for the team, and finds or makes one when it is time. All members get one at
// the same call, or none.
template <class Shared>
[[gnu::noinline]] std::shared_ptr<Shared> find_or_set_up(Schedule& schedule, const Team& team) {
  static auto& kept = *new std::map<std::vector<transport::ProcessIndex>, std::shared_ptr<Shared>>;
  const int calls = ++schedule.placement().calls_without_shared_memory;
  const bool is_due = calls == tuning.shared_coll.calls_before_setup;
  const bool may_share = schedule.communicator().descends_from_world;
  if (may_share && (is_due || (calls == 1 && !kept.empty()))) {
    if (const auto found = kept.find(processes_of(team)); found != kept.end()) return found->second;
  }
  if (!is_due) return nullptr;
  TeamMemory memory = map_team_memory(schedule, team, Shared::bytes_for(team.size));
  if (memory.mapping.start() == nullptr) return nullptr;
  auto shared = std::make_shared<Shared>(team, std::move(memory.mapping));
  shared->serves_others = memory.may_serve_others;
  if (memory.may_serve_others) kept.emplace(processes_of(team), shared);
  return shared;
}

}  // namespace mpid::coll

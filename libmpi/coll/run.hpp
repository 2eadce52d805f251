// Runs an algorithm as a blocking, non-blocking or persistent collective.
#pragma once

#include "libmpi/coll/schedule.hpp"
#include "libmpi/p2p/request.hpp"

namespace mpid::coll {

// A request that executes the recorded steps. It has been started, unless it is persistent.
Ref<p2p::Request> make_request(Schedule::Pointer schedule);
bool has_collective_requests();

// Returns null for the blocking form, which has completed by then.
template <class Plan, class... Args>
Ref<p2p::Request> run_collective(Schedule::Pointer schedule, Collective collective, Plan plan, const Args&... args) {
  schedule->open(collective);
  plan(*schedule, args...);
  schedule->await();
  if (schedule->form() != Form::blocking) return make_request(std::move(schedule));
  if (const std::optional<MpiError>& error = schedule->error()) [[unlikely]]
    throw MpiError(*error);
  return {};
}

}  // namespace mpid::coll

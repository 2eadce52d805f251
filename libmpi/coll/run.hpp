// Runs an algorithm as a blocking, non-blocking or persistent collective.
#pragma once

#include "libmpi/coll/schedule.hpp"
#include "libmpi/p2p/request.hpp"

namespace mpid::coll {

// A request that executes the recorded steps. It has been started, unless it is persistent.
Ref<p2p::Request> make_request(Schedule::Pointer schedule);
bool has_collective_requests();

// Stands between a request of make_request() and buffers that the program has elsewhere. It lives as long as that.
class Staging {
 public:
  virtual ~Staging() = default;
  virtual void before_start() = 0;  // of a persistent request
  virtual void after_end() = 0;     // on any thread
};
void add_staging(p2p::Request& request, std::unique_ptr<Staging> staging);

// Returns null for the blocking form, which has completed by then.
template <class Plan, class... Args>
Ref<p2p::Request> run_collective(Schedule::Pointer schedule, Collective collective, Plan plan, const Args&... args) {
  schedule->open(collective);
  plan(*schedule, args...);
  schedule->close();
  if (schedule->form() != Form::blocking) return make_request(std::move(schedule));
  if (const std::optional<MpiError>& error = schedule->error()) [[unlikely]]
    throw MpiError(*error);
  return {};
}

}  // namespace mpid::coll

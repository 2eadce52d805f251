#include "libmpi/p2p/backoff.hpp"

#include <sched.h>

#include <algorithm>

#include "libmpi/support/clock.hpp"
#include "libmpi/support/engine_lock.hpp"

namespace mpid::p2p {
namespace {

// A yield to a process that computes costs its whole time slice, while a sleeper is woken at once. So after a slow
// yield there are none for a while.
std::int64_t no_yield_until_ns = 0;
bool last_yield_was_slow = false;

bool yield(std::int64_t now_ns) {
  if (now_ns < no_yield_until_ns) return false;
  yield_core();
  const std::int64_t took_ns = monotonic_ns() - now_ns;
  waited_time.add(took_ns);
  const bool slow = took_ns > tuning.waiting.slow_yield_ns;
  if (slow)
    no_yield_until_ns =
        now_ns + std::min(took_ns * (last_yield_was_slow ? 30 : 2), tuning.waiting.longest_yield_pause_ns);
  last_yield_was_slow = slow;
  return true;
}

}  // namespace

void yield_core() {
  const Unlocked unlocked;
  ::sched_yield();
}

bool Backoff::give_way() {
  const std::int64_t now_ns = monotonic_ns();
  if (since_ns_ == 0) since_ns_ = now_ns;
  if (now_ns - since_ns_ >= tuning.waiting.awake_ns) return false;
  yield_core();
  last_look_ns_ = monotonic_ns();
  return true;
}

bool Backoff::consult_clock() {
  const std::int64_t now_ns = monotonic_ns();
  if (crowded_) return ++turns_ <= tuning.waiting.crowded_yields && yield(now_ns);
  if (since_ns_ == 0) since_ns_ = now_ns;
  const std::int64_t waited_ns = now_ns - since_ns_;
  if (waited_ns != 0 && waited_ns < tuning.waiting.spin_ns)
    waited_time.sample_spins(Tuning::Waiting::spins_between_clocks - 1, now_ns - last_look_ns_);
  last_look_ns_ = now_ns;
  return waited_ns < tuning.waiting.spin_ns || (waited_ns < tuning.waiting.awake_ns && yield(now_ns));
}

}  // namespace mpid::p2p

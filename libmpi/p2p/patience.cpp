#include "libmpi/p2p/patience.hpp"

#include <sched.h>

#include <algorithm>

#include "libmpi/support/clock.hpp"

namespace mpid::p2p {
namespace {

constexpr std::int64_t spin_ns = 30 * microsecond_ns;
constexpr std::int64_t awake_ns = 10 * millisecond_ns;  // waking costs under 1% of a longer wait
constexpr std::uint32_t crowded_yields = 4;

// A yield to a process that computes costs its whole time slice, while a sleeper is woken at once. So after a slow
// yield there are none for a while.
constexpr std::int64_t slow_yield_ns = millisecond_ns;
constexpr std::int64_t longest_abstention_ns = 100 * millisecond_ns;
std::int64_t abstain_until_ns = 0;
bool last_yield_was_slow = false;

bool yield(std::int64_t now_ns) {
  if (now_ns < abstain_until_ns) return false;
  ::sched_yield();
  const std::int64_t took_ns = monotonic_ns() - now_ns;
  waited_time.add(took_ns);
  const bool slow = took_ns > slow_yield_ns;
  if (slow) abstain_until_ns = now_ns + std::min(took_ns * (last_yield_was_slow ? 30 : 2), longest_abstention_ns);
  last_yield_was_slow = slow;
  return true;
}

}  // namespace

bool Patience::consult_clock() {
  const std::int64_t now_ns = monotonic_ns();
  if (crowded_) return ++turns_ <= crowded_yields && yield(now_ns);
  if (since_ns_ == 0) since_ns_ = now_ns;
  const std::int64_t waited_ns = now_ns - since_ns_;
  if (waited_ns != 0 && waited_ns < spin_ns) waited_time.sample_spins(turns_between_clocks - 1, now_ns - last_look_ns_);
  last_look_ns_ = now_ns;
  return waited_ns < spin_ns || (waited_ns < awake_ns && yield(now_ns));
}

}  // namespace mpid::p2p

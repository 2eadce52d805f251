#include "libmpi/rma/locks.hpp"

#include <sched.h>

#include "libmpi/p2p/losses.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::rma {

// It may have let go just before it died.
bool UpdateLock::has_dead_holder() const {
  const std::uint32_t holder = holder_.load();
  return holder != 0 && p2p::has_died_here(holder - 1) && holder_.load() == holder;
}

void UpdateLock::wait_for_it() {
  for (int spins = 0;; ++spins) {
    std::uint32_t free = 0;
    if (holder_.load(std::memory_order_relaxed) == 0 &&
        holder_.compare_exchange_strong(free, own_mark, std::memory_order_acquire))
      return;
    if (spins < tuning.rma.spins_before_yielding) {
      cpu_relax();
    } else if (has_dead_holder()) {
      has_met_dead_holder = true;
      return;
    } else {
      --spins;
      ::sched_yield();
    }
  }
}

}  // namespace mpid::rma

// What a rank does while nothing moves: spin, then yield, then sleep.
#pragma once

#include <cstdint>

#include "libmpi/p2p/waited_time.hpp"
#include "libmpi/support/cpu.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::p2p {

void yield_core();  // and the lock, for that time

// For one stretch of time without work.
class Backoff {
 public:
  // A look at a fabric's device takes long enough as it is, and a pause would only delay the next.
  Backoff(bool crowded, bool polls_fabric) : crowded_(crowded), relaxes_(!polls_fabric) {}

  // Lets a moment pass. Returns false when it is time to sleep instead.
  bool pause() {
    if (crowded_ || ++turns_ % Tuning::Waiting::spins_between_clocks == 0) return consult_clock();
    waited_time.spin_once();
    if (relaxes_) cpu_relax();
    return true;
  }

  // The same while other threads of this rank have work in MPI. They drive progress for as long as they keep the core.
  bool give_way();

  bool has_lasted() const { return crowded_ || since_ns_ != 0; }

 private:
  bool consult_clock();

  bool crowded_;
  bool relaxes_;
  std::uint32_t turns_ = 0;
  std::int64_t since_ns_ = 0;
  std::int64_t last_look_ns_ = 0;
};

}  // namespace mpid::p2p

// What a rank does while nothing moves: spin, then yield, then sleep.
#pragma once

#include <cstdint>

#include "libmpi/p2p/waited_time.hpp"
#include "libmpi/support/cpu.hpp"

namespace mpid::p2p {

// One stretch without work.
class Patience {
 public:
  explicit Patience(bool crowded) : crowded_(crowded) {}

  // Lets a moment pass. Returns false when it is time to sleep instead.
  bool linger() {
    if (crowded_ || ++turns_ % turns_between_clocks == 0) return consult_clock();
    waited_time.spin_once();
    cpu_relax();
    return true;
  }

 private:
  static constexpr std::uint32_t turns_between_clocks = 64;

  bool consult_clock();

  bool crowded_;
  std::uint32_t turns_ = 0;
  std::int64_t since_ns_ = 0;
  std::int64_t last_look_ns_ = 0;
};

}  // namespace mpid::p2p

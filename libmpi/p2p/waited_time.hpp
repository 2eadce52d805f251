#pragma once

#include <cstdint>

#include "libmpi/support/current_call.hpp"

namespace mpid::p2p {

// The time that this process has spent waiting. Most waits are over sooner than a clock is read, so the turns of
// spinning are counted, and priced at what a turn has taken in the longer waits.
class WaitedTime {
 public:
  void spin_once() { ++spins_; }
  void sample_spins(std::uint32_t spins, std::int64_t took_ns) {
    sampled_spins_ += spins;
    sampled_ns_ += static_cast<std::uint64_t>(took_ns);
  }

  // For a yield or a sleep.
  void add(std::int64_t away_ns) {
    away_ns_ += static_cast<std::uint64_t>(away_ns);
    publish();
  }

  void publish() const {
    const double ns_per_spin = static_cast<double>(sampled_ns_) / static_cast<double>(sampled_spins_ + 1);
    const auto spun_ns = static_cast<std::uint64_t>(static_cast<double>(spins_) * ns_per_spin);
    vitals->waited_ns.store(away_ns_ + spun_ns, std::memory_order_relaxed);
  }

 private:
  std::uint64_t spins_ = 0;
  std::uint64_t sampled_spins_ = 0;
  std::uint64_t sampled_ns_ = 0;
  std::uint64_t away_ns_ = 0;
};

inline constinit WaitedTime waited_time;

}  // namespace mpid::p2p

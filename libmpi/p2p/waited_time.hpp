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

  struct Mark {
    std::uint64_t spins = 0;
    std::uint64_t away_ns = 0;
  };
  Mark mark() const { return {spins_, away_ns_}; }
  std::uint64_t ns_since(const Mark& start) const {
    if (spins_ == start.spins) return away_ns_ - start.away_ns;
    const double ns_per_spin = static_cast<double>(sampled_ns_) / static_cast<double>(sampled_spins_ + 1);
    return away_ns_ - start.away_ns +
           static_cast<std::uint64_t>(static_cast<double>(spins_ - start.spins) * ns_per_spin);
  }

  void publish() const { vitals->waited_ns.store(ns_since({0, 0}), std::memory_order_relaxed); }

 private:
  std::uint64_t spins_ = 0;
  std::uint64_t sampled_spins_ = 0;
  std::uint64_t sampled_ns_ = 0;
  std::uint64_t away_ns_ = 0;
};

inline constinit WaitedTime waited_time;

}  // namespace mpid::p2p

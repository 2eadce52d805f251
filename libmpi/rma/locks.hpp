// The locks of one rank's part of a window. They may lie in shared memory, so all zeros must be their initial state.
// They live as long as the window.
#pragma once

#include <atomic>
#include <cstdint>

#include "libmpi/rma/gate.hpp"
#include "libmpi/support/cpu.hpp"

namespace mpid::rma {

// The lock of passive-target epochs: a reader-writer ticket lock. It is first come, first served, so a rank that polls
// under it starves nobody.
//
// Both words are counts of holders (gate.hpp). A ticket is the count of all earlier requests. An exclusive request
// waits until all of them have been released, a shared one only for the exclusive ones.
class EpochLock {
 public:
  using Ticket = std::uint64_t;

  Ticket request(LockKind kind) { return requested_.fetch_add(one_holder(kind)); }
  bool is_granted(Ticket ticket, LockKind kind) const { return !conflicts(ticket - released_.load(), kind); }
  void release(LockKind kind) { released_.fetch_add(one_holder(kind)); }

 private:
  std::atomic<std::uint64_t> requested_ = 0;
  std::atomic<std::uint64_t> released_ = 0;
};

// A spin lock that makes accumulates atomic, for every type and with vector instructions. Its holder never blocks.
//
// One that is killed keeps it for ever. The others then go on without it, and their window reports the failure.
class UpdateLock {
 public:
  static inline constinit std::uint32_t own_mark = 0;  // this process's index, plus one
  static inline constinit bool has_met_dead_holder = false;

  void lock() {
    if (std::uint32_t free = 0; !holder_.compare_exchange_strong(free, own_mark, std::memory_order_acquire))
      wait_for_it();
  }
  void unlock() {
    if (!has_met_dead_holder || holder_.load(std::memory_order_relaxed) == own_mark)
      holder_.store(0, std::memory_order_release);
  }
  bool has_dead_holder() const;

 private:
  void wait_for_it();

  std::atomic<std::uint32_t> holder_ = 0;
};

// A waiter first increments its counter and then checks the lock. A releaser first releases and then reads the
// counters. So no wake-up is lost.
struct PartLocks {
  alignas(cache_line_bytes) EpochLock epochs;
  std::atomic<std::uint32_t> waiting_neighbours = 0;  // ranks that wait for `epochs` or a gate in shared memory
  std::atomic<std::uint32_t> waiting_origins = 0;     // remote ranks for which the owner's server waits
  std::atomic<std::uint32_t> owner_waits = 0;         // the owner's own waits for the lock of any part
  alignas(cache_line_bytes) UpdateLock updates;
  alignas(cache_line_bytes) Gates gates;  // only if the window has_gates()
};

}  // namespace mpid::rma

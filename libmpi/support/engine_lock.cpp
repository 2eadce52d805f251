#include "libmpi/support/engine_lock.hpp"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "libmpi/support/cpu.hpp"

namespace mpid::inline support {
namespace {

constexpr int spins_before_sleep = 50;
constexpr useconds_t guest_nap_us = 20;
constexpr useconds_t stores_drain_us = 1000;

// How often this thread has asked for a turn that it has not ended. Only a signal handler makes it more than once.
[[gnu::tls_model("initial-exec")]] constinit thread_local int turns = 0;

// Each sleeper listens to its own bit, so an unlock wakes the next in line and not the whole queue.
void futex_for_ticket(std::atomic<std::uint32_t>& word, int operation, std::uint32_t value, std::uint32_t ticket) {
  ::syscall(SYS_futex, &word, operation | FUTEX_PRIVATE_FLAG, value, nullptr, nullptr, 1U << (ticket % 32));
}

// Where a sandbox forbids the call, time does the same: no processor holds a store back for long.
void fence_all_threads() {
  if (::syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) < 0 ||
      ::syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) < 0) {
    ::usleep(stores_drain_us);
  }
}

}  // namespace

void EngineLock::lock() {
  if (turns++ > 0) return;
  const std::uint32_t ticket = next_ticket_.fetch_add(1);
  for (int spins = 0;; ++spins) {
    const std::uint32_t serving = serving_.load();
    if (serving == ticket) return;
    if (spins < spins_before_sleep) {
      cpu_relax();
    } else {
      futex_for_ticket(serving_, FUTEX_WAIT_BITSET, serving, ticket);
    }
  }
}

void EngineLock::unlock() {
  if (turns == 1) {
    if (before_unlock != nullptr) before_unlock();
    const std::uint32_t next = serving_.fetch_add(1) + 1;
    if (next_ticket_.load() != next) futex_for_ticket(serving_, FUTEX_WAKE_BITSET, INT_MAX, next);
  }
  --turns;
}

void EngineLock::enter_in_turn() {
  inside_.store(nullptr, std::memory_order_release);
  lock();
  if (is_shared()) return;
  inside_.store(__builtin_thread_pointer(), std::memory_order_relaxed);
  unlock();
}

void EngineLock::enter_as_guest() {
  const Thread self = __builtin_thread_pointer();
  if (self == only_owner_.load(std::memory_order_relaxed) || self == inside_.load(std::memory_order_relaxed)) {
    return enter();
  }
  lock();
  if (is_shared() || turns > 1) return;
  barred_ = true;
  fence_all_threads();
  while (inside_.load(std::memory_order_acquire) != nullptr) ::usleep(guest_nap_us);
}

bool EngineLock::leave_either_way() {
  if (turns == 0) {
    inside_.store(nullptr, std::memory_order_release);
    return false;
  }
  if (!is_shared() && turns == 1) barred_ = false;
  unlock();
  return true;
}

void EngineLock::share() {
  if (turns == 0) {
    inside_.store(nullptr, std::memory_order_release);
    lock();
  }
  barred_ = true;
  shared_ = true;
}

void EngineLock::stop_sharing(bool funneled) {
  inside_ = __builtin_thread_pointer();
  if (funneled) only_owner_ = __builtin_thread_pointer();
  shared_ = false;
  barred_ = false;
  unlock();
}

bool has_other_threads() {
  constexpr nlink_t links_with_one_thread = 3;
  struct stat threads{};
  return engine_lock.is_shared() &&
         (::stat("/proc/self/task", &threads) < 0 || threads.st_nlink != links_with_one_thread);
}

}  // namespace mpid::inline support

#include "libmpi/support/engine_lock.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "libmpi/support/cpu.hpp"

namespace mpid {
namespace {

constexpr int spins_before_sleep = 50;

// Each sleeper listens to its own bit, so an unlock wakes the next in line and not the whole queue.
void futex_for_ticket(std::atomic<std::uint32_t>& word, int operation, std::uint32_t value, std::uint32_t ticket) {
  ::syscall(SYS_futex, &word, operation | FUTEX_PRIVATE_FLAG, value, nullptr, nullptr, 1U << (ticket % 32));
}

}  // namespace

void EngineLock::lock() {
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
  if (before_unlock != nullptr) before_unlock();
  const std::uint32_t next = serving_.fetch_add(1) + 1;
  if (next_ticket_.load() != next) futex_for_ticket(serving_, FUTEX_WAKE_BITSET, INT_MAX, next);
}

void EngineLock::set_in_use(bool in_use) {
  if (in_use == this->in_use()) return;
  if (in_use) {
    lock();
    in_use_ = true;
  } else if (!contended()) {  // a thread that queues for the lock must find it still in use
    in_use_ = false;
    unlock();
  }
}

}  // namespace mpid

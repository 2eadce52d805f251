#include "libmpi/support/mutex.hpp"

#include <climits>

#include "libmpi/support/cpu.hpp"
#include "libmpi/support/futex.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::inline support {
namespace {

// Each sleeper listens to its own bit, so that only the next in line is woken.
void futex_for_ticket(Futex& word, int operation, std::uint32_t value, std::uint32_t ticket) {
  ::syscall(SYS_futex, &word, operation | FUTEX_PRIVATE_FLAG, value, nullptr, nullptr, 1U << (ticket % 32));
}

}  // namespace

void Mutex::lock_in_turn() {
  wait_to_be_first();
  compete();
  const std::uint32_t next = first_ticket_.fetch_add(1) + 1;
  if (next_ticket_.load() != next) futex_for_ticket(first_ticket_, FUTEX_WAKE_BITSET, INT_MAX, next);
}

void Mutex::wait_to_be_first() {
  const std::uint32_t ticket = next_ticket_.fetch_add(1);
  for (int spins = 0;; ++spins) {
    const std::uint32_t first = first_ticket_.load();
    if (first == ticket) return;
    spins < tuning.threads.spins_for_lock ? cpu_relax()
                                          : futex_for_ticket(first_ticket_, FUTEX_WAIT_BITSET, first, ticket);
  }
}

void Mutex::compete() {
  std::int64_t since_ns = 0;
  for (int spins = 0;; ++spins) {
    std::uint32_t seen = word_.load(std::memory_order_relaxed);
    if ((seen & held) == 0) {
      if (word_.compare_exchange_strong(seen, held, std::memory_order_acquire)) return;
    } else if (spins < tuning.threads.spins_for_lock) {
      cpu_relax();
    } else {
      const std::int64_t now_ns = monotonic_ns();
      if (since_ns == 0) since_ns = now_ns;
      const std::uint32_t marked =
          seen | first_sleeps | (now_ns - since_ns > tuning.threads.patience_ns ? reserved : 0);
      if (word_.compare_exchange_strong(seen, marked, std::memory_order_relaxed)) futex_wait(word_, marked);
    }
  }
}

void Mutex::wake_first() {
  word_.fetch_and(~first_sleeps, std::memory_order_relaxed);
  futex_wake_one(word_);
}

}  // namespace mpid::inline support

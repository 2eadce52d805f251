#include "libmpi/support/engine_lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>
#include <utility>

namespace mpid::inline support {
namespace {

constexpr useconds_t guest_nap_us = 20;
constexpr useconds_t stores_drain_us = 1000;

// How often this thread has asked for a turn that it has not ended. Only a signal handler makes it more than once.
[[gnu::tls_model("initial-exec")]] constinit thread_local int turns = 0;

}  // namespace

// Where a sandbox forbids the call, time does the same: no processor holds a store back for long.
void fence_all_threads() {
  if (::syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) < 0 ||
      ::syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) < 0) {
    ::usleep(stores_drain_us);
  }
}

inline void EngineLock::lock() {
  if (turns++ > 0) return;
  mutex_.lock();
  if (on_entry_ != nullptr) [[unlikely]]
    announce_entry();
}

void EngineLock::announce_entry() {
  std::exchange(on_entry_, nullptr)();
  barred_ = is_shared();
}

void EngineLock::unlock() {
  if (turns == 1) {
    if (before_unlock != nullptr) before_unlock();
    mutex_.unlock();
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

bool EngineLock::try_enter_as_guest() {
  if ((!is_shared() && inside_.load(std::memory_order_relaxed) != nullptr) || !mutex_.try_lock()) return false;
  ++turns;
  if (is_shared()) return true;
  barred_ = true;
  fence_all_threads();
  if (inside_.load(std::memory_order_acquire) == nullptr) return true;
  leave_either_way();
  return false;
}

void EngineLock::leave_until_entry(void (*on_entry)()) {
  on_entry_ = on_entry;
  unlock();
}

bool EngineLock::return_unless_entered() {
  mutex_.lock();
  if (std::exchange(on_entry_, nullptr) == nullptr) {
    mutex_.unlock();
    return false;
  }
  ++turns;
  return true;
}

void EngineLock::forget_other_threads() {
  if (turns > 0) return;
  std::construct_at(&mutex_);
  on_entry_ = nullptr;
  barred_ = is_shared();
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

}  // namespace mpid::inline support

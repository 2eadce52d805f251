#include "libmpi/p2p/waiting_threads.hpp"

#include <utility>

#include "libmpi/support/current_call.hpp"
#include "libmpi/support/engine_lock.hpp"
#include "libmpi/support/futex.hpp"

namespace mpid::p2p {

void WaitingThreads::Waiter::wake() {
  if (asleep.load(std::memory_order_relaxed) != 0 && asleep.exchange(0) != 0) futex_wake_one(asleep);
}

void WaitingThreads::wait(Ready ready, Explain explain, void (*drive)(Ready, Explain)) {
  Waiter self{ready, {current_call, explain}};
  enlist(self);
  while (!self.is_over()) {
    // The driver may wait again, inside a user's callback.
    if (driver_ == nullptr || driver_->thread == self.thread) {
      others_are_active_ = false;
      Waiter* outer = std::exchange(driver_, &self);
      drive([this] { return wake_those_ready(); }, explain);
      driver_ = outer;
    } else {
      self.asleep = 1;
      const Unlocked unlocked;
      futex_wait(self.asleep, 1);
    }
  }
  waiters_.remove(self);
}

bool WaitingThreads::wake_those_ready() {
  bool has_driver = driver_ != nullptr;
  for (Waiter* waiter = waiters_.first(); waiter != nullptr; waiter = waiters_.after(*waiter)) {
    if (waiter->is_over() || !std::exchange(has_driver, true)) waiter->wake();
    others_are_active_ |= waiter->over && waiter != driver_;
  }
  return driver_ != nullptr && driver_->over;
}

void WaitingThreads::list_others(std::vector<Waiting>& waits) const {
  for (const Waiter* waiter = waiters_.first(); waiter != nullptr; waiter = waiters_.after(*waiter)) {
    if (waiter != driver_ && !waiter->over) waits.push_back(waiter->waiting);
  }
}

}  // namespace mpid::p2p

// The threads that wait at the same time. One of them drives progress; the others sleep until whoever lets go of the
// lock finds that their wait is over, or that nobody drives.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <utility>

#include "libmpi/p2p/progress.hpp"
#include "libmpi/support/function_ref.hpp"
#include "libmpi/support/list.hpp"

namespace mpid::p2p {

class WaitingThreads {
 public:
  using Ready = FunctionRef<bool()>;

  // `drive` makes progress until its argument returns true.
  void wait(Ready ready, Explain explain, void (*drive)(Ready, Explain));
  // Returns whether the driver's own wait is over.
  bool wake_those_ready();
  // Whether a thread besides the driver has polled, or has been woken, since the last call.
  bool others_are_active() { return std::exchange(others_are_active_, false); }
  void note_active_thread() { others_are_active_ = true; }
  void list_others(std::vector<Waiting>& waits) const;  // all but the driver's

 private:
  struct Waiter {
    bool is_over() { return over = over || ready(); }
    void wake();

    Ready ready;
    Waiting waiting;
    pthread_t thread = ::pthread_self();
    bool over = false;
    std::atomic<std::uint32_t> asleep = 0;
    Link<Waiter> link;
  };

  [[gnu::noinline]] void enlist(Waiter& waiter) { waiters_.push_back(waiter); }  // inlined, GCC thinks it dangles

  List<Waiter, &Waiter::link> waiters_;
  Waiter* driver_ = nullptr;
  bool others_are_active_ = false;
};

}  // namespace mpid::p2p

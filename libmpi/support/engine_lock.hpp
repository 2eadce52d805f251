// The one lock of the library. Every entry point holds it. The core lets go of it only while it waits (progress.hpp),
// and in an Unlocked scope.
//
// While it is shared, it is a mutex. A program that promises to call MPI from one thread at a time gets it with plain
// stores instead. MPI exempts a few calls from that promise. Those, and the library's helper thread, come as guests,
// who pay for both sides:
//
//   owner: sets `inside_`, then reads `barred_`; if that is set, it takes the mutex like a guest
//   guest: takes the mutex, sets `barred_`, makes every thread pass a fence, and waits until `inside_` is clear
//
// A signal handler that interrupts the holder holds it too, so that it can name its rank and abort.
#pragma once

#include <atomic>

#include "libmpi/support/mutex.hpp"

namespace mpid::inline support {

class EngineLock {
 public:
  void enter() {
    inside_.store(__builtin_thread_pointer(), std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (is_barred()) [[unlikely]]
      enter_in_turn();
  }
  void leave() { is_shared() ? unlock() : inside_.store(nullptr, std::memory_order_release); }

  void enter_as_guest();
  bool leave_either_way();  // returns whether the caller had the mutex, as a guest has

  // For a guest that must never keep the program waiting for long. It may stay barred while it sleeps: the next thread
  // that enters then calls `on_entry`, and return_unless_entered() fails.
  bool try_enter_as_guest();
  void leave_until_entry(void (*on_entry)());
  bool return_unless_entered();
  void forget_other_threads();  // in the child of a fork

  bool is_shared() const { return __builtin_expect(shared_.load(std::memory_order_relaxed), false); }
  // A holder that waits must let others in: if the lock is shared, when it is contended; else when it is barred.
  bool is_contended() const { return mutex_.is_contended(); }
  bool is_barred() const { return barred_.load(std::memory_order_acquire); }

  // Both are for the holder. If no other thread than the caller will be an owner, it is `funneled`.
  void share();
  void stop_sharing(bool funneled);

  void (*before_unlock)() = nullptr;  // lets the holder wake the threads whose wait it has ended

 private:
  using Thread = void*;

  void enter_in_turn();
  void lock();
  void unlock();
  void announce_entry();

  std::atomic<Thread> inside_ = nullptr;
  std::atomic<Thread> only_owner_ = nullptr;
  std::atomic<bool> shared_ = true;
  std::atomic<bool> barred_ = true;  // while it is shared, or a guest has it
  Mutex mutex_;
  void (*on_entry_)() = nullptr;
};

inline constinit EngineLock engine_lock;

// Makes every thread of the process pass a fence, so that those need none of their own. The first call may take
// milliseconds.
void fence_all_threads();

// The scope of an entry point.
class Locked {
 public:
  Locked() { engine_lock.enter(); }
  Locked(const Locked&) = delete;
  ~Locked() { engine_lock.leave(); }
};

// The scope of an entry point that any thread may call, whatever the thread level. It must not wait.
class LockedAsGuest {
 public:
  LockedAsGuest() { engine_lock.enter_as_guest(); }
  LockedAsGuest(const LockedAsGuest&) = delete;
  ~LockedAsGuest() { engine_lock.leave_either_way(); }
};

// The scope of a user's callback, which may call MPI, or of a system call that blocks. Touch nothing shared in it.
class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() { had_mutex_ ? engine_lock.enter_as_guest() : engine_lock.enter(); }

 private:
  bool had_mutex_ = engine_lock.leave_either_way();
};

}  // namespace mpid::inline support

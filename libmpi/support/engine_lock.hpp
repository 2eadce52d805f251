// The one lock of the library. Every entry point holds it. The core lets go of it only while it waits (progress.hpp),
// and in an Unlocked scope.
//
// While it is shared, threads take it first come, first served, so that none starves. A program that promises to call
// MPI from one thread at a time gets it with plain stores instead. MPI exempts a few calls from that promise, and
// those come as guests, who pay for both sides:
//
//   owner: sets `inside_`, then reads `barred_`; if that is set, it queues like a guest
//   guest: queues, sets `barred_`, makes every thread pass a fence, and waits until `inside_` is clear
//
// A signal handler that interrupts the holder holds it too, so that it can name its rank and abort.
#pragma once

#include <atomic>
#include <cstdint>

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
  bool leave_either_way();  // returns whether the caller had queued, as a guest does

  bool is_shared() const { return __builtin_expect(shared_.load(std::memory_order_relaxed), false); }
  // A holder that waits must let others in: if the lock is shared, when it is contended; else when it is barred.
  bool is_contended() const { return next_ticket_.load(std::memory_order_relaxed) - serving_.load() > 1; }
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

  std::atomic<Thread> inside_ = nullptr;
  std::atomic<Thread> only_owner_ = nullptr;
  std::atomic<bool> shared_ = true;
  std::atomic<bool> barred_ = true;  // while it is shared, or a guest has it
  std::atomic<std::uint32_t> next_ticket_ = 0;
  std::atomic<std::uint32_t> serving_ = 0;
};

inline constinit EngineLock engine_lock;

// Whether the process has a thread besides the caller that may call MPI while the caller waits.
bool has_other_threads();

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
  ~Unlocked() { had_queued_ ? engine_lock.enter_as_guest() : engine_lock.enter(); }

 private:
  bool had_queued_ = engine_lock.leave_either_way();
};

}  // namespace mpid::inline support

// The one lock of the library. It is first come, first served, so that no thread starves.
//
// Every entry point holds it, unless the program has promised that only one thread calls MPI at a time. The core lets
// go of it only while it waits (progress.hpp), and in an Unlocked scope.
#pragma once

#include <atomic>
#include <cstdint>

namespace mpid {

class EngineLock {
 public:
  void lock();
  void unlock();
  bool contended() const { return next_ticket_.load(std::memory_order_relaxed) - serving_.load() > 1; }

  bool in_use() const { return in_use_.load(std::memory_order_relaxed); }
  void set_in_use(bool in_use);  // from inside an entry point, which then holds the lock or not, as stated

  void (*before_unlock)() = nullptr;  // lets the holder wake the threads whose wait it has ended

 private:
  std::atomic<bool> in_use_ = true;
  std::atomic<std::uint32_t> next_ticket_ = 0;
  std::atomic<std::uint32_t> serving_ = 0;
};

inline constinit EngineLock engine_lock;

// The scope of an entry point.
class Locked {
 public:
  Locked() {
    if (engine_lock.in_use()) [[unlikely]]
      engine_lock.lock();
  }
  Locked(const Locked&) = delete;
  ~Locked() {
    if (engine_lock.in_use()) [[unlikely]]
      engine_lock.unlock();
  }
};

// The scope of a user's callback, which may call MPI, or of a system call that blocks. Touch nothing shared in it.
class Unlocked {
 public:
  Unlocked() {
    if (engine_lock.in_use()) engine_lock.unlock();
  }
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() {
    if (engine_lock.in_use()) engine_lock.lock();
  }
};

}  // namespace mpid

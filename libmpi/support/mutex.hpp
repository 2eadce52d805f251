// A mutex for threads that may outnumber their cores.
//
// Handing a lock to the next in line costs a context switch if that thread has no core, and soon every call pays one.
// So a free mutex goes to whichever thread is running. The others queue by ticket, and only the first of them competes.
// Once it has lost for long, it reserves the mutex, and so none starves.
#pragma once

#include <atomic>
#include <cstdint>

namespace mpid::inline support {

class Mutex {
 public:
  bool try_lock() {
    std::uint32_t seen = word_.load(std::memory_order_relaxed);
    return (seen & (held | reserved)) == 0 &&
           word_.compare_exchange_strong(seen, seen | held, std::memory_order_acquire);
  }
  void lock() {
    if (!try_lock()) [[unlikely]]
      lock_in_turn();
  }
  void lock_in_turn();  // after all who wait already
  void unlock() {
    if ((word_.fetch_sub(held, std::memory_order_release) & first_sleeps) != 0) [[unlikely]]
      wake_first();
  }

  bool is_contended() const {
    return next_ticket_.load(std::memory_order_relaxed) != first_ticket_.load(std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint32_t held = 1;
  static constexpr std::uint32_t first_sleeps = 2;
  static constexpr std::uint32_t reserved = 4;

  void wait_to_be_first();
  void compete();
  void wake_first();

  std::atomic<std::uint32_t> word_ = 0;
  std::atomic<std::uint32_t> next_ticket_ = 0;
  std::atomic<std::uint32_t> first_ticket_ = 0;
};

}  // namespace mpid::inline support

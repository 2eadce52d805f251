// The helper thread, which carries operations on while the program is outside MPI.
//
// It starts with the first work that outlasts its call. While there is such work it looks now and then whether the
// program has made progress itself. If not, it stands in: it takes the lock, does what can be done, and sleeps until
// more arrives. The program's next call ends that. So the helper never polls beside a thread of the program, and never
// spins. It blocks all signals and calls no function of the program.
//
// The program's side is plain loads and stores. The helper pays for the fences of both (engine_lock.hpp).
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

namespace mpid::p2p {

// All public functions are for the holder of the lock.
class Helper {
 public:
  void add_work() {
    work_.store(work_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    resume();
  }
  void remove_work() { work_.store(work_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed); }

  // The helper does not look while there is no work, or while the program sleeps in a wait. Call it when that changes.
  void resume() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (state_.load(std::memory_order_relaxed) != watching && has_work()) summon();
  }
  void note_progress() { program_has_polled_.store(true, std::memory_order_relaxed); }

  void stop();  // until there is new work

  pid_t thread_id() const { return has_thread() ? thread_id_.load() : 0; }
  bool is_in_task() const { return is_in_task_; }  // such as one that writes a file, without the lock

 private:
  // NOLINTNEXTLINE(performance-enum-size): a futex word
  enum State : std::uint32_t { absent, watching, parked, stopping, forbidden };

  bool has_work() const { return work_.load(std::memory_order_relaxed) != 0; }
  bool has_thread() const;
  bool is_needed() const;
  void summon();
  void start();

  void run();
  bool rest(std::int64_t nanoseconds);
  void park();
  bool stand_in();
  bool may_go_on() const;
  bool step();

  std::atomic<std::uint32_t> state_ = absent;
  std::atomic<std::uint32_t> work_ = 0;
  std::atomic<bool> program_has_polled_ = false;
  bool is_in_task_ = false;
  pthread_t thread_{};
  std::atomic<pid_t> thread_id_ = 0;
};

inline constinit Helper helper;

// Work that lasts for as long as this lives, such as serving other ranks.
class BackgroundWork {
 public:
  BackgroundWork() { helper.add_work(); }
  BackgroundWork(const BackgroundWork&) = delete;
  ~BackgroundWork() { helper.remove_work(); }
};

}  // namespace mpid::p2p

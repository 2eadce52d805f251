#include "libmpi/p2p/progress.hpp"

#include <new>

#include "libmpi/p2p/backoff.hpp"
#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/helper.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/task_queue.hpp"
#include "libmpi/p2p/waiting_threads.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/engine_lock.hpp"
#include "libmpi/support/idle_threads.hpp"

namespace mpid::p2p {
namespace {

constexpr int max_steps_per_test = 256;  // a call that only tests must return, however much keeps arriving
constexpr std::uint32_t calls_between_ticks = 1024;
constexpr std::uint32_t busy_steps_between_clocks = 64;

constinit WaitingThreads waiting_threads;
enum class Driver : std::uint8_t { awake, falling_asleep, asleep };
Driver driver = Driver::awake;

// Reading the clock takes as long as handling a frame, so a busy rank does it only now and then.
bool lend_now_and_then(bool is_busy) {
  static std::uint32_t busy_steps = 0;
  if (is_busy && ++busy_steps % busy_steps_between_clocks != 0) return false;
  return engine.reserve.lend(tuning.reserve.busy_bytes, monotonic_ns());
}

[[gnu::always_inline]] inline bool do_own_work(bool networks_moved) {
  bool moved = !engine.backlog.empty() && engine.backlog.flush();
  if (engine.reserve.may_lend(tuning.reserve.busy_bytes)) [[unlikely]]
    moved |= lend_now_and_then(networks_moved);
  if (!task_queue.empty()) {
    task_queue.run_first();
    moved = true;
  }
  return moved;
}

[[gnu::always_inline]] inline bool step() {
  const bool moved = engine.networks->poll();
  return do_own_work(moved) || moved;
}

bool thorough_step() {
  const bool moved = engine.networks->poll_all();
  return do_own_work(moved) || moved;
}

void wake_threads_before_unlock() {
  bool driver_is_needed = waiting_threads.wake_those_ready() || !task_queue.empty();
  if (driver == Driver::awake) return;
  // The driver asked to be woken for the writes that it knew of, and this thread may have added one.
  if (driver == Driver::asleep) driver_is_needed |= !engine.backlog.empty();
  driver = driver_is_needed ? Driver::awake : Driver::asleep;
  if (driver_is_needed) wake_process(engine.launcher->welcome.rank);
}

// Gives a wait a number on the board, from its first sleep to its end. So the supervisor sees that it is still the
// same.
class SleepingWait {
 public:
  SleepingWait() = default;
  SleepingWait(const SleepingWait&) = delete;
  ~SleepingWait() {
    if (number_ == 0) [[likely]]
      return;
    vitals->sleeping_wait.store(0, std::memory_order_relaxed);
    helper.resume();
  }

  void show() {
    if (number_ == 0) {
      number_ = counters.sleeps;
      event_ring.record("sleeps in a wait", 0, current_call);
    }
    vitals->sleeping_wait.store(number_, std::memory_order_relaxed);
  }

  // True at most once in a tick.
  bool passes_tick(std::int64_t now_ns) {
    if (since_ns_ == 0) since_ns_ = now_ns;
    if (now_ns - since_ns_ < transport::Networks::tick_ms * millisecond_ns) return false;
    since_ns_ = now_ns;
    return has_slept_long_ = true;
  }
  bool has_slept_long() const { return has_slept_long_; }

 private:
  std::uint64_t number_ = 0;
  std::int64_t since_ns_ = 0;
  bool has_slept_long_ = false;
};

void answer_if_asked(Explain explain) {
  if (!engine.launcher->survey || answer_survey == nullptr) return;
  std::vector<Waiting> waits{{current_call, explain}};
  waiting_threads.list_others(waits);
  answer_survey(waits);
}

// Returns whether `ready` has returned true.
[[gnu::noinline]] bool sleep_unless(FunctionRef<bool()> ready, Explain explain, SleepingWait& sleeping, bool& moved) {
  transport::Networks& networks = *engine.networks;
  const std::int64_t since_ns = monotonic_ns();
  engine.tick(since_ns);
  networks.arm();
  engine.backlog.wake_when_writable();  // after arm(), or a reader could take the request and not ring
  moved = thorough_step();
  const std::uint64_t reserve_bytes =
      sleeping.has_slept_long() ? tuning.reserve.stuck_bytes : tuning.reserve.busy_bytes;
  if (engine.reserve.may_lend(reserve_bytes)) moved |= engine.reserve.lend(reserve_bytes, monotonic_ns());
  const bool over = ready();
  if (!moved && !over) {
    ++counters.sleeps;
    sleeping.show();
    answer_if_asked(explain);
    if (sleeping.passes_tick(since_ns) && check_long_wait != nullptr) check_long_wait(explain);
    const int timeout_ms =
        engine.reserve.may_lend(reserve_bytes) ? tuning.reserve.round_ms : transport::Networks::tick_ms;
    driver = Driver::falling_asleep;
    {
      const Unlocked unlocked;
      networks.sleep(timeout_ms);
    }
    driver = Driver::awake;
    waited_time.add(monotonic_ns() - since_ns);
  }
  networks.disarm();
  if (!moved && !over) moved = thorough_step();
  return over;
}

// Shows the helper, and the node's other ranks, that this thread drives progress.
class InWait {
 public:
  InWait() {
    helper.note_progress();
    add(1);
  }
  InWait(const InWait&) = delete;
  ~InWait() { add(-1); }

 private:
  static void add(int change) {
    std::atomic<std::uint32_t>& count = vitals->waiting_threads;
    count.store(count.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }
};

// A thread that spins for the lock on another core takes it now. One that has no core is not waited for.
[[gnu::noinline]] void let_others_in() {
  const Unlocked unlocked;
  for (int spins = 0; spins < 4; ++spins) cpu_relax();
}

// A thread that has a core is the best one to poll. If it left that to the driver, each of its messages would cost two
// context switches.
template <class Ready>
bool poll_briefly(const Ready& ready) {
  waiting_threads.note_active_thread();
  for (int polls = engine.launcher->welcome.crowded ? 1 : tuning.threads.own_polls; !ready(); --polls) {
    if (polls == 0) return false;
    if (step()) continue;
    waited_time.spin_once();
    engine_lock.is_contended() ? let_others_in() : cpu_relax();
  }
  return true;
}

// Returns false, with the wait unfinished, if a guest has begun to share the lock meanwhile.
template <bool threaded, class Ready = FunctionRef<bool()>>
bool drive(Ready ready, Explain explain) {
  const Backoff fresh_backoff{engine.launcher->welcome.crowded, engine.networks->has_fabric()};
  Backoff backoff = fresh_backoff;
  SleepingWait sleeping;
  bool has_backed_off = false;
  bool has_noted = false;
  while (!ready()) {
    if (threaded ? engine_lock.is_contended() : engine_lock.is_barred()) [[unlikely]] {
      if (!threaded && engine_lock.is_shared()) return false;
      let_others_in();
    }
    bool moved = step();
    if (note_partners != nullptr && backoff.has_lasted() && !std::exchange(has_noted, true)) [[unlikely]]
      note_partners(explain);
    const auto pause = [&] {
      return threaded && waiting_threads.others_are_active() ? backoff.give_way() : backoff.pause();
    };
    if (!moved && (has_backed_off || !pause())) {
      has_backed_off = true;
      if (sleep_unless(ready, explain, sleeping, moved)) break;
    }
    if (moved) {
      backoff = fresh_backoff;
      has_backed_off = false;
    }
  }
  return true;
}

void wait_among_threads(FunctionRef<bool()> ready, Explain explain) {
  engine_lock.before_unlock = wake_threads_before_unlock;
  waiting_threads.wait(ready, explain, [](FunctionRef<bool()> over, Explain needs) { drive<true>(over, needs); });
}

template <class Ready>
[[gnu::always_inline]] inline void wait(const Ready& ready, Explain explain) try {
  const InWait in_wait;
  if (!(engine_lock.is_shared() ? poll_briefly(ready) : drive<false>(ready, explain)))
    wait_among_threads(ready, explain);
} catch (const std::bad_alloc&) {
  abort_for_memory();
}

}  // namespace

bool progress() try {
  if (engine.networks == nullptr) return false;
  helper.note_progress();
  static std::uint32_t calls = 0;
  if (++calls % calls_between_ticks == 0) engine.tick(monotonic_ns());
  if (!thorough_step()) return false;
  for (int steps = 1; steps < max_steps_per_test && step(); ++steps) {
  }
  return true;
} catch (const std::bad_alloc&) {
  abort_for_memory();
}

void progress_politely() {
  if (progress() || engine.launcher == nullptr) return;
  static std::uint32_t idle_calls = 0;
  if (!engine.launcher->welcome.crowded && ++idle_calls % calls_between_ticks != 0) return;
  yield_core();
}

void wait_until(FunctionRef<bool()> ready, Explain explain) { wait(ready, explain); }

void wait_for(const Request& request) {
  wait([&] { return request.ends_wait(); }, [&](Needs& needs) { request.explain(needs); });
}

void Request::wait_for_any_interruption() const {
  p2p::wait([this, seen = interruptions] { return ends_wait() || interruptions != seen; },
            [this](Needs& needs) { explain(needs); });
}

bool has_other_threads() { return engine_lock.is_shared() && !other_threads_are_dormant(helper.thread_id()); }

void wake_process(transport::ProcessIndex process) { engine.networks->wake(process); }

}  // namespace mpid::p2p

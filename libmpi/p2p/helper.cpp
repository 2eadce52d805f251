#include "libmpi/p2p/helper.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/task_queue.hpp"
#include "libmpi/support/blocked_signals.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/engine_lock.hpp"
#include "libmpi/support/futex.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::p2p {
namespace {

bool move_frames() {
  const bool came = engine.networks->poll_all();
  return engine.backlog.flush() || came;
}

bool program_waits() { return vitals->waiting_threads.load(std::memory_order_relaxed) != 0; }

}  // namespace

void Request::ask_for_helper() {
  if (!needs_helper(engine.settings.eager_limit_bytes) || std::exchange(in_background_, true)) return;
  helper.add_work();
}

bool Helper::has_thread() const {
  const std::uint32_t state = state_.load();
  return state == watching || state == parked;
}

bool Helper::is_needed() const { return has_work() && vitals->sleeping_wait.load(std::memory_order_relaxed) == 0; }

void Helper::summon() {
  if (state_ == absent) return start();
  std::uint32_t expected = parked;
  if (state_.compare_exchange_strong(expected, watching)) futex_wake_one(state_);
}

// A process that may have no further thread goes on as with progress=off.
void Helper::start() {
  state_ = forbidden;
  if (engine.launcher->welcome.progress == Progress::off) return;
  static const int fork_handler_error = ::pthread_atfork(nullptr, nullptr, [] {
    helper.state_ = forbidden;
    engine_lock.forget_other_threads();
  });
  if (fork_handler_error != 0) return;

  const BlockedSignals blocked;
  state_ = watching;
  const auto main = [](void* /*unused*/) -> void* {
    helper.run();
    return nullptr;
  };
  if (::pthread_create(&thread_, nullptr, main, nullptr) != 0) state_ = forbidden;
}

// A file access that has been left to the helper must not be lost, so the caller takes over what is left.
void Helper::stop() {
  if (has_thread()) {
    state_ = stopping;
    futex_wake_one(state_);
    {
      const Unlocked unlocked;
      ::pthread_join(thread_, nullptr);
    }
    state_ = absent;
  }
  while (!task_queue.empty()) task_queue.run_first();
}

void Helper::run() try {
  thread_id_ = ::gettid();
  ::pthread_setname_np(::pthread_self(), "mpi-progress");
  current_call = "MPI in the background";
  fence_all_threads();  // so that the slow first one keeps nobody from the lock
  for (std::int64_t rest_ns = tuning.helper.shortest_rest_ns; rest(rest_ns);) {
    const bool has_polled = program_has_polled_.exchange(false, std::memory_order_relaxed);
    const bool has_helped = !has_polled && is_needed() && stand_in();
    if (!is_needed()) park();
    rest_ns = has_helped ? tuning.helper.shortest_rest_ns : std::min(2 * rest_ns, tuning.helper.longest_rest_ns);
  }
} catch (const std::bad_alloc&) {
  abort_for_memory();
}

// Returns false if the thread is to end.
bool Helper::rest(std::int64_t nanoseconds) {
  const timespec timeout{0, nanoseconds};
  futex_wait(state_, watching, &timeout);
  return state_ != stopping;
}

// Either the program sees that we are parked, or we see its new work.
void Helper::park() {
  std::uint32_t expected = watching;
  if (!state_.compare_exchange_strong(expected, parked)) return;
  fence_all_threads();
  expected = parked;
  if (is_needed()) state_.compare_exchange_strong(expected, watching);
  while (state_ == parked) futex_wait(state_, parked);
  program_has_polled_.store(false, std::memory_order_relaxed);
}

// Returns whether anything moved.
bool Helper::stand_in() {
  if (program_waits() || !engine_lock.try_enter_as_guest()) return false;
  transport::Networks& networks = *engine.networks;
  bool has_moved = false;
  while (may_go_on()) {
    if (step()) {
      has_moved = true;
      continue;
    }
    engine.tick(monotonic_ns());
    networks.arm_for_helper();
    engine.backlog.wake_when_writable();
    if (move_frames() || task_queue.first_for_helper() != nullptr) {
      has_moved = true;
    } else {
      engine_lock.leave_until_entry([] { engine.networks->rouse_helper(); });
      networks.sleep_as_helper();
      if (!engine_lock.return_unless_entered()) return has_moved;
    }
    networks.disarm();
  }
  if (program_waits()) wake_process(engine.launcher->welcome.rank);  // it came while a task had let go of the lock
  engine_lock.leave_either_way();
  return has_moved;
}

// The answer that ends the last work may still wait for room.
bool Helper::may_go_on() const {
  return (has_work() || !engine.backlog.empty()) && state_ != stopping && !program_waits() &&
         !engine_lock.is_contended();
}

bool Helper::step() {
  const bool moved = move_frames();
  Task* task = task_queue.first_for_helper();
  if (task == nullptr) return moved;
  is_in_task_ = true;
  task_queue.run(*task);
  is_in_task_ = false;
  return true;
}

}  // namespace mpid::p2p

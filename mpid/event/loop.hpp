// The one event loop of a runtime process. Boost.Asio runs it, behind this header: only the files of this folder
// pay for compiling Asio.
//
// Callbacks run on the loop's thread, never inside the call that registered them, and never after their owner is
// destroyed or cancelled. A callback may destroy its owner. lifetime.hpp has the mechanism.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "mpid/event/lifetime.hpp"

namespace mpid {

using Callback = std::function<void()>;

class Loop {
 public:
  Loop();
  ~Loop();

  void run();  // until stop()
  void stop();

  // Runs `callback` on the loop, unless `owner` has ended by then. Any thread may call this.
  void post(const Lifetime& owner, Callback callback);

  // Runs `task`, which may block and must own all that it uses, on another thread.
  void offload(Callback task) { run_on_worker(std::move(task), {}); }

  // The same, and then calls `done` on the loop with what the task returned, unless `owner` has ended by then.
  template <class Task, class Done>
  void offload(const Lifetime& owner, Task task, Done done) {
    using Value = decltype(task());
    if constexpr (std::is_void_v<Value>) {
      run_on_worker(std::move(task), owner.guard(std::move(done)));
    } else {
      const auto value = std::make_shared<std::optional<Value>>();
      run_on_worker([value, task = std::move(task)] { value->emplace(task()); },
                    owner.guard([value, done = std::move(done)] { done(std::move(**value)); }));
    }
  }

  // Destroys `object` from the loop: for an object whose own callback is running.
  void release_later(std::shared_ptr<void> object);

  struct Impl;
  Impl& impl() { return *impl_; }

 private:
  void run_on_worker(Callback task, Callback done);

  std::unique_ptr<Impl> impl_;
};

// Counts monotonic time.
class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  void start(std::chrono::nanoseconds delay, Callback callback);  // replaces an earlier start
  void cancel();
  bool running() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Waits for a descriptor that it neither owns nor changes, and that must outlive it. One Watch per descriptor.
// Each wait calls back once, and at once if the descriptor is ready already. A regular file is always ready.
class Watch {
 public:
  Watch(Loop& loop, int descriptor);
  ~Watch();

  void when_readable(Callback callback);  // replaces an earlier wait of the same direction
  void when_writable(Callback callback);
  void cancel();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace mpid

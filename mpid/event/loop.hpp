// The one event loop of a runtime process. Boost.Asio runs it, behind this header: only the files of this folder
// pay for compiling Asio.
//
// Callbacks run on the loop's thread, never inside the call that registered them, and never after their owner is
// destroyed or cancelled. A callback may destroy its owner.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace mpid {

using Callback = std::function<void()>;

class Loop {
 public:
  Loop();
  ~Loop();

  void run();  // until stop()
  void stop();
  void post(Callback callback);  // from any thread
  // Runs `work`, which may block, on another thread, and then `done` on the loop.
  void offload(Callback work, Callback done);

  struct Impl;
  Impl& impl() { return *impl_; }

 private:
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
  std::shared_ptr<Impl> impl_;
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
  std::shared_ptr<Impl> impl_;
};

}  // namespace mpid

#include "mpid/event/loop.hpp"

#include <fcntl.h>
#include <sys/epoll.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstdint>
#include <optional>
#include <utility>

#include "mpid/base/fd.hpp"
#include "mpid/event/worker_pool.hpp"

namespace mpid {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

struct Loop::Impl {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  WorkerPool workers{[this](Callback done) { asio::post(context, std::move(done)); }};
};

Loop::Loop() : impl_(std::make_unique<Impl>()) {}
Loop::~Loop() = default;

void Loop::run() {
  impl_->context.run();
  impl_->context.restart();
}

void Loop::stop() { impl_->context.stop(); }

void Loop::post(const Lifetime& owner, Callback callback) {
  asio::post(impl_->context, owner.guard(std::move(callback)));
}

void Loop::release_later(std::shared_ptr<void> object) {
  if (object) asio::post(impl_->context, [object = std::move(object)] {});
}

void Loop::run_on_worker(Callback task, Callback done) { impl_->workers.add(std::move(task), std::move(done)); }

struct Timer::Impl {
  explicit Impl(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  Callback callback;
  std::uint64_t starts = 0;  // Asio cannot cancel a wait that has expired but not yet been delivered
  Lifetime lifetime;
};

Timer::Timer(Loop& loop) : impl_(std::make_unique<Impl>(loop.impl().context)) {}
Timer::~Timer() = default;

void Timer::start(std::chrono::nanoseconds delay, Callback callback) {
  impl_->callback = std::move(callback);
  impl_->timer.expires_after(delay);
  impl_->timer.async_wait(impl_->lifetime.guard([impl = impl_.get(), start = ++impl_->starts](const ErrorCode&) {
    if (impl->starts == start && impl->callback) std::exchange(impl->callback, nullptr)();
  }));
}

void Timer::cancel() {
  if (!std::exchange(impl_->callback, nullptr)) return;
  impl_->timer.cancel();
}

bool Timer::running() const { return impl_->callback != nullptr; }

// Asio makes a descriptor non-blocking when it waits for it, which would reach every process that shares it. So for a
// blocking one, Asio waits for a stand-in: an epoll instance that holds just that descriptor.
struct Watch::Impl {
  using Descriptor = asio::posix::stream_descriptor;

  struct Direction {
    Descriptor::wait_type wait_type;
    std::uint32_t epoll_events;
    Callback callback;
    bool waiting = false;
    std::optional<Descriptor> stand_in;
  };

  Impl(asio::io_context& context, int descriptor) : context(context), descriptor(descriptor), direct(context) {
    ErrorCode ignored;  // on failure, wait() falls back on the stand-in
    if ((::fcntl(descriptor, F_GETFL) & O_NONBLOCK) != 0) direct.assign(descriptor, ignored);
  }

  void wait(Direction& direction, Callback callback) {
    direction.callback = std::move(callback);
    if (std::exchange(direction.waiting, true)) return;
    auto deliver = lifetime.guard([&direction](const ErrorCode& = {}) {
      direction.waiting = false;
      if (direction.callback) std::exchange(direction.callback, nullptr)();
    });
    if (direct.is_open()) {
      direct.async_wait(direction.wait_type, deliver);
    } else if (direction.stand_in || make_stand_in(direction)) {
      direction.stand_in->async_wait(Descriptor::wait_read, deliver);
    } else {
      asio::post(context, deliver);
    }
  }

  bool make_stand_in(Direction& direction) {
    Fd epoll{::epoll_create1(EPOLL_CLOEXEC)};
    epoll_event event{.events = direction.epoll_events};
    if (!epoll || ::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, descriptor, &event) < 0) return false;
    direction.stand_in.emplace(context, epoll.release());
    return true;
  }

  asio::io_context& context;
  int descriptor;
  Descriptor direct;
  Direction reading{Descriptor::wait_read, EPOLLIN};
  Direction writing{Descriptor::wait_write, EPOLLOUT};
  Lifetime lifetime;
};

Watch::Watch(Loop& loop, int descriptor) : impl_(std::make_unique<Impl>(loop.impl().context, descriptor)) {}

Watch::~Watch() {
  cancel();
  if (impl_->direct.is_open()) impl_->direct.release();
}

void Watch::when_readable(Callback callback) { impl_->wait(impl_->reading, std::move(callback)); }
void Watch::when_writable(Callback callback) { impl_->wait(impl_->writing, std::move(callback)); }

void Watch::cancel() {
  impl_->reading.callback = nullptr;
  impl_->writing.callback = nullptr;
}

}  // namespace mpid

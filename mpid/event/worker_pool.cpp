#include "mpid/event/worker_pool.hpp"

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace mpid {
namespace {

constexpr std::size_t max_threads = 64;
constexpr std::chrono::seconds idle_lifetime{2};

// The thread takes no signals, so they stay with the loop.
bool start_thread(const Callback& body) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = true;
  try {
    std::thread{body}.detach();
  } catch (const std::system_error&) {
    started = false;
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

}  // namespace

struct WorkerPool::Shared {
  struct Task {
    Callback work;
    Callback done;
  };

  void serve() {
    std::unique_lock lock{mutex};
    while (changed.wait_for(lock, idle_lifetime, [&] { return !tasks.empty() || !deliver; }) && deliver) {
      Task task = std::move(tasks.front());
      tasks.pop_front();
      --idle_threads;
      lock.unlock();
      std::exchange(task.work, nullptr)();
      lock.lock();
      ++idle_threads;
      if (deliver && task.done) deliver(std::move(task.done));
    }
    --idle_threads;
    --threads;
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::function<void(Callback)> deliver;
  std::deque<Task> tasks;
  std::size_t threads = 0;
  std::size_t idle_threads = 0;
};

WorkerPool::WorkerPool(std::function<void(Callback)> deliver) : shared_(std::make_shared<Shared>()) {
  shared_->deliver = std::move(deliver);
}

WorkerPool::~WorkerPool() {
  const std::scoped_lock lock{shared_->mutex};
  shared_->deliver = nullptr;
  shared_->changed.notify_all();
}

void WorkerPool::add(Callback work, Callback done) {
  std::unique_lock lock{shared_->mutex};
  if (shared_->idle_threads <= shared_->tasks.size() && shared_->threads < max_threads) {
    if (!start_thread([shared = shared_] { shared->serve(); })) {
      // No thread can be started, and the existing ones may all be blocked. So the work runs on the loop, even though
      // it may stall it.
      shared_->deliver([work = std::move(work), done = std::move(done)] {
        work();
        if (done) done();
      });
      return;
    }
    ++shared_->threads;
    ++shared_->idle_threads;
  }
  shared_->tasks.push_back({std::move(work), std::move(done)});
  lock.unlock();
  shared_->changed.notify_one();
}

}  // namespace mpid

#pragma once

#include <functional>
#include <memory>

#include "mpid/event/loop.hpp"

namespace mpid {

// The threads behind Loop::offload. They come on demand and go when idle. Unlike those of Asio's pool they are never
// joined: one may be blocked for ever on a terminal or a file server, and the process must still be able to exit.
class WorkerPool {
 public:
  // `deliver` takes each `done` to the loop. It is not called once the pool is destroyed.
  explicit WorkerPool(std::function<void(Callback)> deliver);
  ~WorkerPool();

  void add(Callback work, Callback done);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace mpid

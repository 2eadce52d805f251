// How the daemon's parts wait for each other.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "mpid/event/loop.hpp"

namespace mpid {

// Something under way. Letting go of it abandons it, and none of its callbacks comes after that.
using Work = std::shared_ptr<void>;

// For an owner that is told from inside its work that the work is done.
inline void release_later(Loop& loop, Work work) {
  if (work) loop.post([work = std::move(work)] {});
}

// Runs `task`, which may block and must own all that it uses, on another thread, and then `done` with what it returned.
template <class Task, class Done>
[[nodiscard]] Work in_background(Loop& loop, Task task, Done done) {
  using Value = decltype(task());
  const auto value = std::make_shared<std::unique_ptr<Value>>();
  auto receiver = std::make_shared<std::function<void(Value)>>(std::move(done));
  loop.offload([value, task = std::move(task)] { *value = std::make_unique<Value>(task()); },
               [value, weak = std::weak_ptr{receiver}] {
                 if (const auto alive = weak.lock()) (*alive)(std::move(**value));
               });
  return receiver;
}

// Those who want to hear of a change. They hear of it from the loop, so they may change things in turn.
class Observers {
 public:
  [[nodiscard]] Work add(Callback callback) {
    std::erase_if(callbacks_, [](const auto& each) { return each.expired(); });
    auto shared = std::make_shared<Callback>(std::move(callback));
    callbacks_.push_back(shared);
    return shared;
  }

  void notify(Loop& loop) const {
    for (const std::weak_ptr<Callback>& weak : callbacks_) {
      loop.post([weak] {
        if (const auto callback = weak.lock()) (*callback)();
      });
    }
  }

 private:
  std::vector<std::weak_ptr<Callback>> callbacks_;
};

}  // namespace mpid

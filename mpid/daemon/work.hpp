// How the daemon's parts own the operations that they wait for.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "mpid/event/loop.hpp"

namespace mpid {

// Owns the state of an operation under way. Releasing it abandons the operation: the state has a Lifetime or a Timer,
// so none of its callbacks runs after that.
using Work = std::shared_ptr<void>;

// Loop::offload() as a Work. The Work owns `done`, so a task that never returns does not keep what `done` has captured.
template <class Task, class Done>
[[nodiscard]] Work in_background(Loop& loop, Task task, Done done) {
  using Value = decltype(task());
  struct State {
    std::function<void(Value)> done;
    Lifetime lifetime;
  };
  const auto state = std::make_shared<State>();
  state->done = std::move(done);
  loop.offload(state->lifetime, std::move(task),
               [&state = *state](Value value) { std::exchange(state.done, {})(std::move(value)); });
  return state;
}

// Callbacks that want to know of a change. They are called from the loop, so they may make further changes.
class Observers {
 public:
  [[nodiscard]] Work add(Callback callback) {
    std::erase_if(entries_, [](const Entry& entry) { return entry.alive.expired(); });
    const auto observer = std::make_shared<Observer>();
    observer->callback = std::make_shared<Callback>(std::move(callback));
    entries_.push_back({observer.get(), observer->lifetime.witness()});
    return observer;
  }

  void notify(Loop& loop) const {
    for (const Entry& entry : entries_) {
      if (entry.alive.expired()) continue;
      loop.post(entry.observer->lifetime, [observer = entry.observer] { (*std::shared_ptr{observer->callback})(); });
    }
  }

 private:
  struct Observer {
    std::shared_ptr<Callback> callback;  // shared, since it may release its own Work while it runs
    Lifetime lifetime;
  };
  struct Entry {
    const Observer* observer;
    Lifetime::Witness alive;
  };

  std::vector<Entry> entries_;
};

}  // namespace mpid

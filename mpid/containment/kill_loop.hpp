#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

#include "mpid/event/loop.hpp"

namespace mpid {

// Repeats a round of killing until no process is left, which is usually after the first. It polls with short pauses:
// cgroup.events reports an empty group some 10 ms late, and no event reports the end of a subreaper's last descendant.
class KillLoop {
 public:
  using Round = std::function<bool()>;  // returns whether nothing is left

  explicit KillLoop(Loop& loop) : timer_(loop) {}

  // The first round runs before this returns. `on_stuck` may be empty.
  void start(Round round, Callback on_stuck, Callback done) {
    round_ = std::move(round);
    on_stuck_ = std::move(on_stuck);
    done_ = std::move(done);
    pause_ = first_pause;
    paused_in_all_ = {};
    run_round();
  }

 private:
  static constexpr std::chrono::microseconds first_pause{200};
  static constexpr std::chrono::microseconds longest_pause{250'000};
  static constexpr std::chrono::seconds stuck_after{10};

  void run_round() {
    if (round_()) return timer_.start({}, std::exchange(done_, {}));
    timer_.start(pause_, [this] { run_round(); });
    paused_in_all_ += pause_;
    pause_ = std::min(pause_ * 3 / 2, longest_pause);
    if (paused_in_all_ >= stuck_after && on_stuck_) std::exchange(on_stuck_, {})();
  }

  Timer timer_;
  Round round_;
  Callback on_stuck_;
  Callback done_;
  std::chrono::microseconds pause_{};
  std::chrono::microseconds paused_in_all_{};
};

}  // namespace mpid

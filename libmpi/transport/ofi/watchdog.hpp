// Tells a broken path from a peer that computes. A provider cannot: many move data only while both processes call them.
//
// When work for a peer stands still, we ask it over TCP how much it has received. Two prompt answers show that it was
// in MPI between them, and a slow one that it has looked in. If that adds up and still nothing moves, the path is
// broken.
#pragma once

#include <cstdint>
#include <optional>

#include "libmpi/support/clock.hpp"

namespace mpid::transport::ofi {

class Watchdog {
 public:
  enum class Verdict : std::uint8_t { wait, ask, broken };

  explicit Watchdog(std::int64_t limit_ns) : limit_ns_(limit_ns) {}

  // `progress` is any number that changes whenever some of the work is done.
  Verdict tick(std::int64_t now_ns, bool has_work, std::uint64_t progress) {
    if (!has_work || !stalled_ns_ || progress != progress_) {
      stalled_ns_ = has_work ? std::optional{now_ns} : std::nullopt;
      progress_ = progress;
      attentive_ns_ = 0;
      return Verdict::wait;
    }
    if (now_ns - *stalled_ns_ >= limit_ns_ && attentive_ns_ >= limit_ns_ / 2) return Verdict::broken;
    return now_ns - *stalled_ns_ >= limit_ns_ / 4 && may_ask(now_ns) ? Verdict::ask : Verdict::wait;
  }

  // One question is open at a time.
  bool may_ask(std::int64_t now_ns) {
    if (asked_ns_) return false;
    asked_ns_ = now_ns;
    return true;
  }

  void on_answer(std::int64_t now_ns) {
    const bool is_prompt = asked_ns_ && now_ns - *asked_ns_ <= prompt_ns;
    const bool follows_closely = now_ns - answered_ns_ <= second_ns;
    attentive_ns_ += is_prompt && follows_closely ? now_ns - answered_ns_ : glance_ns;
    answered_ns_ = now_ns;
    asked_ns_.reset();
  }

 private:
  static constexpr std::int64_t prompt_ns = 250 * millisecond_ns;
  static constexpr std::int64_t glance_ns = 50 * millisecond_ns;  // what a slow answer counts for

  std::int64_t limit_ns_;
  std::uint64_t progress_ = 0;
  std::optional<std::int64_t> stalled_ns_;  // since when
  std::optional<std::int64_t> asked_ns_;
  std::int64_t answered_ns_ = 0;
  std::int64_t attentive_ns_ = 0;  // for how long the peer has been in MPI since
};

}  // namespace mpid::transport::ofi

#include "mpid/supervisor/node/lead_clock.hpp"

#include <algorithm>

#include "mpid/supervisor/common/messages.hpp"

namespace mpid {
namespace {

constexpr int questions_in_burst = 16;
constexpr std::chrono::milliseconds longest_pause{10'000};

}  // namespace

void LeadClock::ask() {
  protocol::ToLead message;
  message.set_clock(monotonic_clock_ns());
  job_.send(std::move(message));
}

void LeadClock::take_answer(const protocol::ClockReading& answer) {
  const std::int64_t took_ns = monotonic_clock_ns() - answer.node_ns();
  if (answers_ == 0 || took_ns < quickest_ns_) {
    quickest_ns_ = took_ns;
    best_ = answer;
    best_.set_node_ns(answer.node_ns() + (took_ns / 2));
  }
  if (++answers_ < questions_in_burst) return ask();
  (first_ ? last_ : first_) = best_;
  answers_ = 0;
  pause_ = std::min(pause_ * 2, longest_pause);
  next_burst_.start(pause_, [this] { ask(); });
}

void LeadClock::describe(protocol::RankRecording& recording) const {
  if (first_ || answers_ > 0) *recording.add_clock() = first_.value_or(best_);
  if (last_) *recording.add_clock() = *last_;
}

}  // namespace mpid

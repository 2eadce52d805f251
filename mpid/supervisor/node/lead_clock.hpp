#pragma once

#include <cstdint>
#include <optional>

#include "mpid/supervisor/node/context/local_world.hpp"

namespace mpid {

// Compares this node's clock with the lead's. Of each burst of questions, the quickest round trip counts.
class LeadClock {
 public:
  explicit LeadClock(const JobContext& job) : job_(job), next_burst_(job.loop) {}

  void ask();  // after the first time it goes on by itself
  void take_answer(const protocol::ClockReading& answer);

  // The first burst's reading, and the last one's if there was another.
  void describe(protocol::RankRecording& recording) const;

 private:
  const JobContext& job_;
  Timer next_burst_;
  std::chrono::milliseconds pause_{100};
  int answers_ = 0;
  std::int64_t quickest_ns_ = 0;
  protocol::ClockReading best_;
  std::optional<protocol::ClockReading> first_;
  std::optional<protocol::ClockReading> last_;
};

}  // namespace mpid

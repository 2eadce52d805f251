#pragma once

#include <optional>
#include <vector>

#include "mpid/supervisor/node/context/local_world.hpp"
#include "mpid/supervisor/node/hangs/lookup.hpp"

namespace mpid {

// Adds source lines to the failures of this node's ranks, before the lead hears of them.
//
// All ranks often fail alike, and the lead reports only the first. So there is one lookup at a time, and the failures
// that come meanwhile follow it without lines.
class FailureLines {
 public:
  explicit FailureLines(const JobContext& job) : job_(job) {}

  void report_abort(protocol::RankAborted aborted, const std::vector<wire::Mention>& mentions);
  // The thread waits until `release` is called.
  void report_crash(const protocol::RankId& rank, pid_t process, pid_t thread, Callback release);
  void stop();  // the job is ending

 private:
  void send(protocol::RankAborted aborted, const std::vector<wire::Mention>& mentions,
            const protocol::Found& found) const;
  void end_lookup();

  const JobContext& job_;
  std::optional<LookupProcess> lookup_;
  std::vector<Callback> held_;  // until the lookup has ended
  bool stopped_ = false;
};

}  // namespace mpid

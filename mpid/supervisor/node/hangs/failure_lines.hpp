#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "mpid/supervisor/node/context/local_world.hpp"
#include "mpid/supervisor/node/hangs/lookup.hpp"

namespace mpid {

// Adds source lines to the failures of this node's ranks, before the lead hears of them.
//
// All ranks often fail alike. They take turns, and usually the first has ended the job before the second is done.
class FailureLines {
 public:
  explicit FailureLines(const JobContext& job) : job_(job) {}

  void report_abort(const protocol::RankAborted& aborted, const std::vector<wire::Mention>& mentions);
  // The thread waits until `release` is called.
  void report_crash(const protocol::RankId& rank, pid_t process, pid_t thread, Callback release);
  void stop();  // the job is ending

 private:
  struct Failure {
    protocol::Lookup lookup;
    std::function<void(const Result<protocol::Found>&)> report;
  };

  void add(Failure failure);
  void look_up_first();

  const JobContext& job_;
  std::deque<Failure> failures_;
  std::optional<LookupProcess> lookup_;  // of the first
  bool stopped_ = false;
};

}  // namespace mpid

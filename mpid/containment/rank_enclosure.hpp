// The supervisor's side of containment: it starts ranks so that they, and all that they start, can be found again.
//
// It makes this process a subreaper and reaps the orphans that come to it, so every child must be started here.
// The caller reaps the ranks themselves.
#pragma once

#include <memory>
#include <string>

#include "mpid/base/result.hpp"
#include "mpid/containment/child.hpp"
#include "mpid/containment/usage.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

class RankEnclosure {
 public:
  // `job_cgroup` is Enclosure::cgroup, and may be empty.
  static Result<std::unique_ptr<RankEnclosure>> open(Loop& loop, const std::string& job_cgroup);
  virtual ~RankEnclosure() = default;

  virtual Result<Child> start(const ChildBody& body) = 0;

  // Signals the ranks and their descendants, each once.
  virtual void signal_all(int signal) = 0;

  // Kills them all, and calls back when none lives. A process that cannot be killed keeps it waiting.
  // A later call replaces the callback.
  virtual void kill_all(Callback when_empty) = 0;

  // A rank that died of SIGKILL while out_of_memory_kills is above 0 was killed for memory.
  virtual Usage usage() const = 0;
};

}  // namespace mpid

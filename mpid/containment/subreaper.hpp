// Makes this process the parent of every descendant whose own parent dies, so that none can slip away, and reaps them.
// Children that we started are left for their starter to reap. A process has one Subreaper at a time.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <unordered_set>

#include "mpid/event/loop.hpp"
#include "mpid/event/signals.hpp"

namespace mpid {

class Subreaper {
 public:
  enum class Victims : std::uint8_t { all, orphans };  // orphans: all but our children and their descendants

  explicit Subreaper(Loop& loop);
  Subreaper(const Subreaper&) = delete;
  Subreaper& operator=(const Subreaper&) = delete;
  ~Subreaper();

  void note_child(pid_t pid) { children_.insert(pid); }

  void signal_all(int signal);

  // One round of killing. Returns whether none was left to kill.
  bool kill(Victims victims);

  // Returns whether all were reaped. waitid() shows one child at a time, so an unreaped child of our own hides the
  // rest.
  bool reap_orphans();

 private:
  void reap_soon();
  void forget_reaped_children();

  std::unordered_set<pid_t> children_;
  std::unordered_set<pid_t> inherited_;  // from before exec, such as the `tee` of `mpictl ... > >(tee log)`
  std::unique_ptr<SignalWatch> deaths_;
  Timer reaping_;
};

}  // namespace mpid

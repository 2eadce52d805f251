#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <set>
#include <string>

#include "mpid/containment/rank_enclosure.hpp"

namespace mpid {

// Sends a job's processes on one node the signal that ends it, and remembers which of them are worth waiting for.
//
// A filter gets the signal last. That is a process such as `tee`, which reads a pipe inside the job, writes to a rank's
// output or to another filter, and has no handler. If it died at once, the lines in its pipe would be lost, and a
// program that prints while it writes its checkpoint would die of SIGPIPE.
class Signaller {
 public:
  struct Job {
    std::set<pid_t> ranks;
    std::set<std::string> inputs;  // the ranks' standard input, named as in descriptor_name.hpp
    std::set<std::string> outputs;
  };

  void send(RankEnclosure& enclosure, int signal, const Job& job);

  // Adds `time` to the wait of each filter whose input has no writer left, or with `all` of every filter. Signals those
  // whose wait is over.
  void signal_overdue_filters(std::chrono::milliseconds time, bool all);
  bool spares_filters() const { return !filters_.empty(); }

  bool handler_lives();  // whether a process that handles the signal still runs
  static bool any_at_work();

 private:
  struct Filter {
    int signal = 0;
    std::chrono::milliseconds waited{};
  };

  std::map<pid_t, Filter> filters_;
  std::set<pid_t> handlers_;
};

}  // namespace mpid

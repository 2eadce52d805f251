#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "mpid/containment/rank_enclosure.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/supervisor/common/debug_log.hpp"
#include "mpid/supervisor/node/signaller.hpp"
#include "mpid/supervisor/node/streams/rank_outputs.hpp"

namespace mpid {

// The end of a job on one node, in order: ask the processes to end, kill what is left after `grace`, drain the output,
// remove the session directory.
//
// Once the ranks are gone, two kinds of process are worth waiting for: one that still holds their output, such as the
// `tee` of a job script, and one that handles the signal, such as the program below a wrapper that is now writing its
// checkpoint. Time in which a slow reader holds the output back is not counted against the first kind.
class Teardown {
 public:
  struct Parts {
    const DebugLog& log;
    RankEnclosure* enclosure = nullptr;  // none if no rank was ever started
    RankOutputs& outputs;
    std::string session_directory;
    std::chrono::milliseconds grace{};
    bool ran_another_mpi = false;
    std::function<bool()> ranks_run;
    std::function<Signaller::Job()> describe;
    std::function<void(bool nearly_over)> wind_down;  // called repeatedly during grace
    Callback on_cut_short;                            // a process that held the output was still working
    Callback on_killed;
    Callback done;
  };

  Teardown(Loop& loop, Parts parts);

  void ask(int signal);  // 0 if the ranks have ended by themselves; SIGKILL skips the grace
  void advance();        // a rank has ended, or the last pipe has closed

 private:
  enum class Stage : std::uint8_t { asking, killing, draining, sweeping };

  void send(int signal);
  void look();
  void linger(bool flooded);
  void kill();
  void drain();
  void sweep();

  Loop& loop_;
  Parts parts_;
  Stage stage_ = Stage::asking;
  int last_signal_ = 0;
  Signaller signaller_;
  std::chrono::steady_clock::time_point signalled_at_;
  std::chrono::milliseconds idled_{};  // time that leftover processes have spent idle
  std::chrono::milliseconds worked_{};
  std::uint64_t flood_mark_;  // a writer that takes bytes_read() past this is taken to be endless
  bool overdue_ = false;
  Timer deadline_;
  Timer next_look_;
  Lifetime lifetime_;
};

}  // namespace mpid

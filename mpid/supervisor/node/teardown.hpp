#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "mpid/containment/rank_enclosure.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/supervisor/streams/rank_outputs.hpp"

namespace mpid {

// The end of a job on one node, in order: ask the processes to end, kill what is left after `grace`, drain the output,
// remove the session directory.
//
// Once the ranks are gone, only a process that still holds their output is worth waiting for: the `tee` of a job
// script, or the program that a wrapper started and that is now writing its checkpoint.
class Teardown {
 public:
  struct Parts {
    RankEnclosure* enclosure = nullptr;  // none if no rank was ever started
    RankOutputs& outputs;
    std::string session_directory;
    std::chrono::milliseconds grace{};
    bool ran_another_mpi = false;
    std::function<bool()> ranks_run;
    Callback done;
  };

  Teardown(Loop& loop, Parts parts);

  void ask(int signal);  // 0 if the ranks have ended by themselves; SIGKILL skips the grace
  void advance();        // a rank has ended, or the last pipe has closed

 private:
  enum class Stage : std::uint8_t { asking, killing, draining, sweeping };

  void send(int signal);
  void kill();
  void drain();
  void sweep();

  Loop& loop_;
  Parts parts_;
  Stage stage_ = Stage::asking;
  int last_signal_ = 0;
  Timer deadline_;
  Timer linger_;
  Lifetime lifetime_;
};

}  // namespace mpid

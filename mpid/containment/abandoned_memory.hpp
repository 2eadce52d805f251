// Other MPIs share memory through files in /dev/shm, and a killed job leaves them there. A file's name does not show
// which job owns it. So a job claims each file that it is seen to use, with a note in its session directory, which
// outlives its supervisor.
#pragma once

#include <unistd.h>

#include <chrono>
#include <memory>
#include <set>
#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/event/signals.hpp"

namespace mpid {

// Claims each new file with a name of those MPIs that a descendant of this process has open or mapped.
class MemoryClaims {
 public:
  MemoryClaims(Loop& loop, std::string session_directory);

  // It looks by itself when a file has appeared. Call it before the processes are signalled, too.
  // Returns whether every file is settled.
  bool look();

 private:
  void look_after(std::chrono::milliseconds pause);

  std::string session_directory_;
  std::set<std::string> settled_;  // the notes of files that are claimed, or older than the job
  std::unique_ptr<SignalWatch> news_;
  Fd folder_;
  Timer timer_;
  std::chrono::milliseconds pause_{};
};

// Removes the claimed files that belong to `owner`, and that no process has open or mapped. It may block.
void remove_abandoned_memory(const std::string& session_directory, uid_t owner = ::geteuid());

}  // namespace mpid

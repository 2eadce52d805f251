// A supervisor as its parent sees it, be that mpid or mpictl: started in a fresh enclosure, and swept up after.
//
// The supervisor has a session of its own, default signal handling, "/" as its directory, and its control socket on
// descriptor 3. Callbacks follow the rules of loop.hpp.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/containment/containment.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/launch/identity.hpp"
#include "mpid/launch/session.hpp"

namespace mpid {

// The tree that this program belongs to, and the programs in it.
const std::string& own_prefix();
std::string libexec_program(const char* name);
const std::string& supervisor_program();

// For a supervisor that is neither our child nor in a cgroup that we know: kills the one that listens at the other end
// of `connection`, if it is that user's.
void kill_supervisor_behind(const Fd& connection, uid_t user);

class SupervisorProcess {
 public:
  static constexpr std::string_view orderly_exit = "exited with status 0";  // as on_exited has it

  struct Started {
    Fd control;  // the caller sends the Assignment
    Enclosure enclosure;
    std::string warning;  // from the containment, for a log
  };
  struct Handlers {
    std::function<void(Result<Started>)> on_started;
    // Only after a start that succeeded. The process has been reaped; `how` is "was killed by SIGKILL" or the like.
    std::function<void(const std::string& how)> on_exited;
  };

  SupervisorProcess(Loop& loop, Containment& containment);
  ~SupervisorProcess();  // leaves the process running

  // With an identity it gets that user's ids, a fixed environment and no stderr. Without one it keeps ours.
  void start(const EnclosureRequest& request, const std::optional<Identity>& identity, Handlers handlers);
  void kill();

  // Kills what the job has left, and then removes its session. Call it once the supervisor has
  // exited, or never started, or is not our child. If a process will not die, `on_stuck` comes first.
  void sweep(const Enclosure& enclosure, const Session& session, Callback on_stuck,
             std::function<void(Result<void>)> done);

 private:
  void enclosed(Result<EnclosedSupervisor> supervisor);
  void reap();

  Loop& loop_;
  Containment& containment_;
  Handlers handlers_;
  Fd control_;
  Fd login_errors_;
  Child child_;
  std::optional<Watch> exit_watch_;
  Lifetime lifetime_;
};

}  // namespace mpid

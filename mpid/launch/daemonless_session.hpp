// The session directory of a job whose supervisor is mpictl's child: ROOT/mpid-UID-BOOT/JOB.
//
// The folder between holds the sessions of one user since one boot of one machine, so a look for those of dead jobs is
// short, and finds none from another machine that shares the root. mpictl and the supervisor each lock the job's name
// there, and the last job to end removes the folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/launch/session.hpp"

namespace mpid {

class DaemonlessSession {
 public:
  // Creates it in the first of these that is writable: the session directory of an outer job (so that it is swept with
  // that one), $TMPDIR, /tmp, $XDG_RUNTIME_DIR, /var/tmp, /dev/shm.
  static std::optional<DaemonlessSession> create(const std::string& job);
  static DaemonlessSession hold(const std::string& directory);  // for the supervisor

  DaemonlessSession(DaemonlessSession&&) = default;
  DaemonlessSession& operator=(DaemonlessSession&&) = default;
  ~DaemonlessSession();  // leaves the session directory itself

  Session session() const { return session_of(job_); }
  std::vector<Session> abandoned_neighbours() const;

 private:
  DaemonlessSession(std::string folder, std::string job);
  Session session_of(const std::string& job) const { return {folder_ + '/' + job, folder_ + '/' + job}; }

  std::string folder_;
  std::string job_;
  Fd lock_;
};

}  // namespace mpid

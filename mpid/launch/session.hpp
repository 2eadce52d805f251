// A job's scratch space on one node. Both functions may block.
#pragma once

#include <string>

#include "mpid/base/result.hpp"
#include "mpid/launch/identity.hpp"

namespace mpid {

struct Session {
  std::string directory;  // MPID_SESSION_DIR: of mode 700, and the user may remove it
  std::string top;        // what the sweep removes: the directory, or a folder that holds it
};

// `root`/`job`/session. The folder between them is the user's too, so that the supervisor can remove the session
// directory before it reports the job's end.
Result<Session> create_session(const std::string& root, const std::string& job, const Identity& owner);

// Without a daemon: mpid-`job` in $TMPDIR, or else in /tmp. A job that another job starts goes into that one's session
// directory, and so is swept with it.
Result<Session> create_lone_session(const std::string& job);

}  // namespace mpid

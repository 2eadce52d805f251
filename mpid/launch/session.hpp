// A job's scratch space on one node.
#pragma once

#include <string>

#include "mpid/base/result.hpp"
#include "mpid/launch/identity.hpp"

namespace mpid {

struct Session {
  std::string directory;  // MPID_SESSION_DIR: of mode 700, and the user may remove it
  std::string top;        // what the sweep removes: the directory, or a folder that holds it. Empty: nothing
};

// mpid's sessions are `top`/session. The top is the user's too, so that the supervisor can remove the session directory
// before it reports the job's end.
Session session_in(const std::string& top);

// Both may block.
Result<void> create_session(const Session& session, const Identity& owner);
Result<void> remove_session(const Session& session);  // with the files in /dev/shm that it has claimed

}  // namespace mpid

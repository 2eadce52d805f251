#include "mpid/launch/session.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace mpid {
namespace {

Result<void> make_private_folder(const std::string& path) {
  // The umask may be anything.
  if (::mkdir(path.c_str(), 0700) < 0 || ::chmod(path.c_str(), 0700) < 0) {
    return errno_error("create the session directory {}", path);
  }
  return {};
}

Result<void> hand_over(const std::string& path, const Identity& owner) {
  if (owner.user != ::geteuid() && ::lchown(path.c_str(), owner.user, owner.group) < 0) {
    return errno_error("give the session directory {} to uid {}", path, owner.user);
  }
  return {};
}

}  // namespace

Result<Session> create_session(const std::string& root, const std::string& job, const Identity& owner) {
  const Session session{.directory = root + '/' + job + "/session", .top = root + '/' + job};
  Result<void> step = make_private_folder(session.top);
  if (step) step = make_private_folder(session.directory);
  if (step) step = hand_over(session.directory, owner);
  if (step) step = hand_over(session.top, owner);  // last: from here on the user can change what is inside
  if (!step) return step.error();
  return session;
}

Result<Session> create_lone_session(const std::string& job) {
  Result<void> made;
  for (const char* place : std::array<const char*, 3>{std::getenv("MPID_SESSION_DIR"), std::getenv("TMPDIR"), "/tmp"}) {
    if (place == nullptr || place[0] != '/') continue;
    const std::string root = place;
    const std::string path = root + (root.back() == '/' ? "mpid-" : "/mpid-") + job;
    made = make_private_folder(path);
    if (made) return Session{.directory = path, .top = path};
  }
  return made.error();
}

}  // namespace mpid

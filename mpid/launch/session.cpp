#include "mpid/launch/session.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "mpid/containment/abandoned_memory.hpp"
#include "mpid/containment/remove_tree.hpp"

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

Session session_in(const std::string& top) {
  return top.empty() ? Session{} : Session{.directory = top + "/session", .top = top};
}

Result<void> create_session(const Session& session, const Identity& owner) {
  Result<void> step = make_private_folder(session.top);
  if (step) step = make_private_folder(session.directory);
  if (step) step = hand_over(session.directory, owner);
  if (step) step = hand_over(session.top, owner);  // last: from here on the user can change what is inside
  return step;
}

Result<void> remove_session(const Session& session) {
  if (struct stat top{}; ::lstat(session.top.c_str(), &top) == 0)
    remove_abandoned_memory(session.directory, top.st_uid);
  return remove_tree(session.top);
}

}  // namespace mpid

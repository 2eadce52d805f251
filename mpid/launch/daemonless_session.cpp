#include "mpid/launch/daemonless_session.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "mpid/base/file.hpp"
#include "mpid/containment/name_lock.hpp"
#include "mpid/launch/job_id.hpp"

namespace mpid {
namespace {

constexpr int max_attempts = 16;
constexpr std::size_t boot_digits = 8;

std::string folder_name() {
  const Result<std::string> boot = read_file("/proc/sys/kernel/random/boot_id", 128);
  return fmt::format("mpid-{}-{}", ::geteuid(), boot ? boot->substr(0, boot_digits) : "");
}

// The umask may be anything.
bool make_private_folder(const Fd& parent, const std::string& name) {
  return ::mkdirat(parent.get(), name.c_str(), 0700) == 0 && ::fchmodat(parent.get(), name.c_str(), 0700, 0) == 0;
}

}  // namespace

DaemonlessSession::DaemonlessSession(std::string folder, std::string job)
    : folder_(std::move(folder)),
      job_(std::move(job)),
      lock_(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) {
  // The name is predictable, so another user may have created it.
  if (struct stat status{}; ::fstat(lock_.get(), &status) < 0 || status.st_uid != ::geteuid()) lock_.reset();
  lock_name(lock_, job_);
}

DaemonlessSession::~DaemonlessSession() {
  if (lock_) ::rmdir(folder_.c_str());
}

std::optional<DaemonlessSession> DaemonlessSession::create(const std::string& job) {
  const std::string name = folder_name();
  for (const char* root : std::array<const char*, 6>{std::getenv("MPID_SESSION_DIR"), std::getenv("TMPDIR"), "/tmp",
                                                     std::getenv("XDG_RUNTIME_DIR"), "/var/tmp", "/dev/shm"}) {
    if (root == nullptr || root[0] != '/') continue;
    const std::string folder = fmt::format("{}{}{}", root, std::string_view{root}.ends_with('/') ? "" : "/", name);
    // A job that ends meanwhile removes the folder.
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      if (::mkdir(folder.c_str(), 0700) == 0) {
        ::chmod(folder.c_str(), 0700);
      } else if (errno != EEXIST) {
        break;
      }
      DaemonlessSession session{folder, job};
      if (session.lock_ && make_private_folder(session.lock_, job)) return session;
    }
  }
  return std::nullopt;
}

DaemonlessSession DaemonlessSession::hold(const std::string& directory) {
  const std::size_t slash = directory.rfind('/');
  return DaemonlessSession{directory.substr(0, slash), directory.substr(slash + 1)};
}

std::vector<Session> DaemonlessSession::abandoned_neighbours() const {
  std::vector<Session> sessions;
  const Result<std::vector<std::string>> names = list_folder(".", lock_.get());
  if (!names) return sessions;
  for (const std::string& name : *names) {
    if (name != job_ && is_job_id(name) && !is_name_locked(lock_, name)) sessions.push_back(session_of(name));
  }
  return sessions;
}

}  // namespace mpid

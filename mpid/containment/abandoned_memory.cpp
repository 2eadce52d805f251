#include "mpid/containment/abandoned_memory.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "mpid/base/fd.hpp"
#include "mpid/base/file.hpp"

namespace mpid {
namespace {

constexpr const char* folder = "/dev/shm";
constexpr std::array name_starts{"mpich_shar_", "mpich_s_shar_", "mpich_shm_", "mpich_vci_", "vader_segment.",
                                 "sm_segment.", "osc_sm.",       "osc_rdma.",  "open_mpi.",  "ucx_shm_posix_"};

// The kernel grants a write lease only to the sole user of a file. It signals the holder if somebody else comes, so
// the signal is first changed to one that is ignored by default.
bool is_unused_file_of(uid_t owner, const std::string& path) {
  struct stat status{};
  const auto qualifies = [&] { return S_ISREG(status.st_mode) && status.st_uid == owner; };
  if (::lstat(path.c_str(), &status) < 0 || !qualifies()) return false;
  const Fd file{::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  return file && ::fstat(file.get(), &status) == 0 && qualifies() && ::fcntl(file.get(), F_SETSIG, SIGURG) == 0 &&
         ::fcntl(file.get(), F_SETLEASE, F_WRLCK) == 0;
}

}  // namespace

void remove_abandoned_memory(uid_t owner) {
  const Result<std::vector<std::string>> names = list_folder(folder);
  if (!names) return;
  for (const std::string& name : *names) {
    const auto starts_it = [&](const char* start) { return name.starts_with(start); };
    if (std::none_of(name_starts.begin(), name_starts.end(), starts_it)) continue;
    if (const std::string path = fmt::format("{}/{}", folder, name); is_unused_file_of(owner, path))
      ::unlink(path.c_str());
  }
}

}  // namespace mpid

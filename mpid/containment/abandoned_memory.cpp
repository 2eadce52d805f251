#include "mpid/containment/abandoned_memory.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>

#include "mpid/base/fd.hpp"
#include "mpid/base/file.hpp"

namespace mpid {
namespace {

constexpr const char* folder = "/dev/shm";
constexpr std::array name_starts{"mpich_shar_", "mpich_s_shar_", "mpich_shm_", "mpich_vci_", "vader_segment.",
                                 "sm_segment.", "osc_sm.",       "osc_rdma.",  "open_mpi.",  "ucx_shm_posix_"};

struct Origin {
  uid_t owner;
  bool is_regular;
  std::pair<std::int64_t, std::uint32_t> birth;  // or the last change, where the file system keeps no better time
};

std::optional<Origin> origin_of(int start, const char* path) {
  struct statx status{};
  if (::statx(start, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) < 0)
    return {};
  const statx_timestamp& time = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : status.stx_mtime;
  return Origin{.owner = status.stx_uid, .is_regular = S_ISREG(status.stx_mode), .birth = {time.tv_sec, time.tv_nsec}};
}

// The kernel grants a write lease only to the sole user of a file. It signals the holder if somebody else comes, so
// the signal is first changed to one that is ignored by default.
bool is_abandoned(const std::string& path, const Origin& session) {
  const auto qualifies = [&](const std::optional<Origin>& file) {
    return file && file->is_regular && file->owner == session.owner && file->birth >= session.birth;
  };
  if (!qualifies(origin_of(AT_FDCWD, path.c_str()))) return false;
  const Fd file{::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  return file && qualifies(origin_of(file.get(), "")) && ::fcntl(file.get(), F_SETSIG, SIGURG) == 0 &&
         ::fcntl(file.get(), F_SETLEASE, F_WRLCK) == 0;
}

}  // namespace

void remove_abandoned_memory(const std::string& session_directory) {
  const std::optional<Origin> session = origin_of(AT_FDCWD, session_directory.c_str());
  const Result<std::vector<std::string>> names = list_folder(folder);
  if (!session || !names) return;
  for (const std::string& name : *names) {
    const auto starts_it = [&](const char* start) { return name.starts_with(start); };
    if (std::none_of(name_starts.begin(), name_starts.end(), starts_it)) continue;
    if (const std::string path = fmt::format("{}/{}", folder, name); is_abandoned(path, *session))
      ::unlink(path.c_str());
  }
}

}  // namespace mpid

#include "mpid/containment/abandoned_memory.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <vector>

#include "mpid/base/file.hpp"
#include "mpid/containment/descendants.hpp"

namespace mpid {
namespace {

constexpr const char* folder = "/dev/shm";
constexpr std::array name_starts{"mpich_shar_", "mpich_s_shar_", "mpich_shm_", "mpich_vci_", "vader_segment.",
                                 "sm_segment.", "osc_sm.",       "osc_rdma.",  "open_mpi.",  "ucx_shm_posix_"};
constexpr std::size_t max_maps_bytes = std::size_t{64} << 20;
constexpr std::chrono::milliseconds first_pause{2};  // a file is visible before its creator has it open
constexpr std::chrono::milliseconds last_pause{2048};

struct SharedFile {
  std::string path;
  ino_t inode;
  std::string note;  // the name of its claim
};

std::vector<SharedFile> files_of_other_mpis(uid_t owner) {
  std::vector<SharedFile> files;
  const Result<std::vector<std::string>> names = list_folder(folder);
  if (!names) return files;
  for (const std::string& name : *names) {
    if (std::ranges::none_of(name_starts, [&](const char* start) { return name.starts_with(start); })) continue;
    std::string path = fmt::format("{}/{}", folder, name);
    struct stat status{};
    if (::lstat(path.c_str(), &status) < 0 || !S_ISREG(status.st_mode) || status.st_uid != owner) continue;
    files.push_back({std::move(path), status.st_ino, fmt::format(".shm.{}.{}", status.st_ino, name)});
  }
  return files;
}

// Text in which each file that the process has mapped or open stands between a space and the end of a line.
std::string files_used_by(pid_t pid) {
  const Result<std::string> maps = read_file(fmt::format("/proc/{}/maps", pid), max_maps_bytes);
  std::string text = maps ? *maps : "";
  const Result<std::vector<std::string>> descriptors = list_folder(fmt::format("/proc/{}/fd", pid));
  if (!descriptors) return text;
  for (const std::string& number : *descriptors) {
    std::array<char, PATH_MAX> path{};
    if (::readlink(fmt::format("/proc/{}/fd/{}", pid, number).c_str(), path.data(), path.size() - 1) > 0)
      text += fmt::format(" {}\n", path.data());
  }
  return text;
}

// The kernel grants a write lease only to the sole user of a file. It signals the holder if somebody else comes, so
// the signal is first changed to one that is ignored by default.
bool is_unused(const SharedFile& shared) {
  const Fd file{::open(shared.path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  struct stat status{};
  return file && ::fstat(file.get(), &status) == 0 && status.st_ino == shared.inode &&
         ::fcntl(file.get(), F_SETSIG, SIGURG) == 0 && ::fcntl(file.get(), F_SETLEASE, F_WRLCK) == 0;
}

}  // namespace

// dnotify, because a user has few inotify instances, and closing one takes milliseconds.
MemoryClaims::MemoryClaims(Loop& loop, std::string session_directory)
    : session_directory_(std::move(session_directory)), timer_(loop) {
  auto news = SignalWatch::open(loop, std::array{SIGIO}, [this](auto...) {
    if (!timer_.running() || pause_ > first_pause) look_after(first_pause);
  });
  if (news) {
    news_ = std::move(*news);
    folder_.reset(::open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    ::fcntl(folder_.get(), F_NOTIFY, DN_CREATE | DN_MULTISHOT);
  }
  for (SharedFile& file : files_of_other_mpis(::geteuid())) settled_.insert(std::move(file.note));
}

void MemoryClaims::look_after(std::chrono::milliseconds pause) {
  pause_ = pause;
  timer_.start(pause, [this] {
    if (!look() && pause_ < last_pause) look_after(pause_ * 4);
  });
}

bool MemoryClaims::look() {
  std::vector<SharedFile> files = files_of_other_mpis(::geteuid());
  std::erase_if(files, [this](const SharedFile& file) { return settled_.contains(file.note); });
  if (files.empty()) return true;
  const Result<std::vector<ProcessStatus>> processes = list_descendants([](pid_t) { return false; });
  for (std::size_t index = 0; processes && index < processes->size() && !files.empty(); ++index) {
    const std::string used = files_used_by((*processes)[index].pid);
    std::erase_if(files, [&](const SharedFile& file) {
      if (used.find(fmt::format(" {}\n", file.path)) == std::string::npos) return false;
      ::mknod(fmt::format("{}/{}", session_directory_, file.note).c_str(), S_IFREG | 0600, 0);
      settled_.insert(file.note);
      return true;
    });
  }
  return files.empty();
}

void remove_abandoned_memory(const std::string& session_directory, uid_t owner) {
  const Fd session{::open(session_directory.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  if (!session) return;
  for (const SharedFile& file : files_of_other_mpis(owner)) {
    struct stat note{};
    if (::fstatat(session.get(), file.note.c_str(), &note, AT_SYMLINK_NOFOLLOW) == 0 && is_unused(file))
      ::unlink(file.path.c_str());
  }
}

}  // namespace mpid

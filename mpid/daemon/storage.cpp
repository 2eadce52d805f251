#include "mpid/daemon/storage.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "mpid/event/blocking_io.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view unfinished_suffix = ".new";

Result<void> write_new_file(const std::string& path, std::string_view content, Durability durability) {
  const Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600)};
  if (!file) return errno_error("create");
  if (Result<void> written = write_blocking(file.get(), content); !written) return written;
  if (durability == Durability::on_disk && ::fdatasync(file.get()) < 0) return errno_error("flush");
  return {};
}

}  // namespace

Result<void> replace_file(const std::string& path, std::string_view content, Durability durability) {
  const std::string unfinished = path + std::string{unfinished_suffix};
  Result<void> step = write_new_file(unfinished, content, durability);
  if (step && ::rename(unfinished.c_str(), path.c_str()) < 0) step = errno_error("rename");
  if (step) return {};
  ::unlink(unfinished.c_str());
  return step.error().context("{}", path);
}

bool is_unfinished_file(std::string_view name) { return name.ends_with(unfinished_suffix); }

Result<void> make_folders(const std::string& path, mode_t mode) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  if (::access(path.c_str(), F_OK) == 0) return {};
  if (slash != std::string::npos && slash > 0) {
    if (Result<void> parent = make_folders(path.substr(0, slash), 0755); !parent) return parent;
  }
  if (::mkdir(path.c_str(), mode) < 0 && errno != EEXIST) return errno_error("create {}", path);
  return {};
}

Result<void> prepare_own_folder(const std::string& path, mode_t mode) {
  if (Result<void> made = make_folders(path, mode); !made) return made;
  struct stat status{};
  if (::stat((path + "/.").c_str(), &status) < 0) return errno_error("{}", path);
  if (status.st_uid != ::geteuid()) {
    return make_error("{} belongs to uid {}, and mpid runs as uid {}", path, status.st_uid, ::geteuid());
  }
  const mode_t others_write = ::geteuid() == 0 ? S_IWGRP | S_IWOTH : S_IWOTH;
  if ((status.st_mode & others_write) != 0) return make_error("others can write to {0}; run: chmod go-w {0}", path);
  return {};
}

Result<Fd> lock_folder(const std::string& path) {
  Fd folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) return errno_error("{}", path);
  // The lock may still be with a daemon that is exiting, and flock has no wait with a deadline.
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (::flock(folder.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) return make_error("another mpid is using {}", path);
    std::this_thread::sleep_for(20ms);
  }
  return folder;
}

}  // namespace mpid

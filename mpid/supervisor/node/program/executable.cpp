#include "mpid/supervisor/node/program/executable.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>

#include "mpid/base/fd.hpp"
#include "mpid/base/leased_file.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

// 0, or why the file cannot be executed.
int obstacle(const std::string& path, int directory) {
  struct stat status{};
  if (::fstatat(directory, path.c_str(), &status, 0) < 0) return errno == ENOTDIR ? ENOENT : errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  return ::faccessat(directory, path.c_str(), X_OK, 0) < 0 ? errno : 0;
}

Result<std::string> search(const std::string& name, std::string_view search_path, int directory) {
  int worst = ENOENT;
  const std::string folders = std::string{search_path} + ":.:";
  for (std::size_t start = 0, end = 0; (end = folders.find(':', start)) != std::string::npos; start = end + 1) {
    const std::string path = (end == start ? "." : folders.substr(start, end - start)) + '/' + name;
    const int problem = obstacle(path, directory);
    if (problem == 0) return path;
    if (problem == EACCES && ::faccessat(directory, path.c_str(), F_OK, 0) == 0) worst = EACCES;
  }
  return Error{worst == ENOENT ? "not found in PATH or in the working directory" : std::strerror(worst), worst};
}

Result<std::string> locate(const std::string& name, std::string_view search_path, int directory) {
  if (name.find('/') == std::string::npos) return search(name, search_path, directory);
  if (const int problem = obstacle(name, directory); problem != 0) return Error{std::strerror(problem), problem};
  return name;
}

// As much of the first line as the kernel reads for "#!". Empty if the file may be executed but not read.
std::string first_line(const std::string& path, int directory) {
  const Fd file{open_past_lease(directory, path.c_str(), O_RDONLY)};
  std::array<char, 256> start{};
  const ssize_t count = std::max<ssize_t>(::read(file.get(), start.data(), start.size()), 0);
  return {start.begin(), std::find(start.begin(), start.begin() + count, '\n')};
}

Result<std::string> find_interpreter(std::string_view line, int directory) {
  const std::vector<std::string_view> words = split(line, " \t");
  if (words.empty()) return std::string{};
  const int problem = obstacle(std::string{words[0]}, directory);
  if (problem == 0) return std::string{words[0]};
  return make_error("its interpreter {}: {}{}", in_quotes(words[0]), std::strerror(problem),
                    words[0].ends_with('\r') ? " (the script has DOS line endings)" : "");
}

}  // namespace

Result<Executable> find_executable(const std::string& name, std::string_view search_path, int directory) {
  const Result<std::string> path = locate(name, search_path, directory);
  if (!path) return path.error();
  const std::string line = first_line(*path, directory);
  const Result<std::string> interpreter = find_interpreter(line.starts_with("#!") ? line.substr(2) : "", directory);
  if (!interpreter) return interpreter.error();
  return Executable{.path = *path,
                    .needs_shell = line.find('\0') == std::string::npos && !line.starts_with("\177ELF"),
                    .interpreter = *interpreter};
}

std::string real_path(const std::string& path, int directory) {
  const Fd file{::openat(directory, path.c_str(), O_PATH | O_CLOEXEC)};
  std::string real(PATH_MAX, '\0');
  const ssize_t length = ::readlink(fmt::format("/proc/self/fd/{}", file.get()).c_str(), real.data(), real.size());
  return length > 0 ? real.substr(0, static_cast<std::size_t>(length)) : path;
}

std::string own_executable() { return real_path("/proc/self/exe", AT_FDCWD); }

}  // namespace mpid

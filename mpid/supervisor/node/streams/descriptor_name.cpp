#include "mpid/supervisor/node/streams/descriptor_name.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace mpid {

std::string descriptor_name(pid_t pid, int descriptor) {
  std::array<char, 64> name{};  // enough for pipes and terminals
  const std::string path = fmt::format("/proc/{}/fd/{}", pid, descriptor);
  return ::readlink(path.c_str(), name.data(), name.size() - 1) > 0 ? name.data() : "";
}

std::string pipe_name(int descriptor) {
  struct stat status{};
  if (::fcntl(descriptor, F_GETPIPE_SZ) < 0 || ::fstat(descriptor, &status) < 0) return {};
  return fmt::format("pipe:[{}]", status.st_ino);
}

}  // namespace mpid

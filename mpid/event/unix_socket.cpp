#include "mpid/event/unix_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace mpid {
namespace {

// Calls bind or connect. A path too long for an address is reached through its folder's descriptor.
bool with_address(int (*call)(int, const sockaddr*, socklen_t), const Fd& socket, std::string path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Fd folder;
  if (const std::size_t slash = path.rfind('/'); path.size() >= sizeof address.sun_path && slash != std::string::npos) {
    folder.reset(::open(path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC));
    if (!folder) return false;
    path = fmt::format("/proc/self/fd/{}{}", folder.get(), path.substr(slash));
  }
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  path.copy(address.sun_path, path.size());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

Result<Fd> listen_unix(const std::string& path) {
  Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket || !with_address(::bind, socket, path) || ::listen(socket.get(), SOMAXCONN) < 0) {
    return errno_error("listen on {}", path);
  }
  return socket;
}

Result<Fd> connect_unix(const std::string& path, std::chrono::seconds timeout) {
  Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (timeout.count() == 0 ? SOCK_NONBLOCK : 0), 0)};
  if (!socket) return errno_error("socket");
  const timeval limit{.tv_sec = timeout.count()};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  if (!with_address(::connect, socket, path)) return errno_error("{}", path);
  return socket;
}

}  // namespace mpid

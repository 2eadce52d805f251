#include "mpid/supervisor/node/pmi/handshake_guard.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <utility>

#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"

namespace mpid {
namespace {

constexpr std::chrono::seconds period{1};
constexpr int deferral_seconds = 3600;

std::vector<int> sockets_at(std::uint16_t port) {
  std::vector<int> sockets;
  const Result<std::vector<std::string>> names = list_folder("/proc/self/fd");
  for (const std::string& name : names ? *names : std::vector<std::string>{}) {
    const Result<std::uint64_t> number = parse_number(name, 0, INT32_MAX);
    sockaddr_in own{};
    socklen_t size = sizeof own;
    if (number && ::getsockname(static_cast<int>(*number), reinterpret_cast<sockaddr*>(&own), &size) == 0 &&
        own.sin_family == AF_INET && own.sin_port == htons(port) && own.sin_addr.s_addr == htonl(INADDR_LOOPBACK))
      sockets.push_back(static_cast<int>(*number));
  }
  return sockets;
}

// A connection stays in blocking mode until its handshake is over. One with unread data may be a rank's that waits for
// its turn. FIONREAD fails on the listener.
bool awaits_handshake(int socket) {
  int unread = 0;
  return (::fcntl(socket, F_GETFL) & O_NONBLOCK) == 0 && ::ioctl(socket, FIONREAD, &unread) == 0 && unread == 0;
}

}  // namespace

HandshakeGuard::HandshakeGuard(Loop& loop, std::uint16_t port) : port_(port), timer_(loop) {
  for (const int socket : sockets_at(port))
    ::setsockopt(socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, &deferral_seconds, sizeof deferral_seconds);
  timer_.start(period, [this] { look(); });
}

void HandshakeGuard::look() {
  const std::set<ino_t> earlier = std::exchange(suspects_, {});
  for (const int socket : sockets_at(port_)) {
    struct stat status{};
    if (!awaits_handshake(socket) || ::fstat(socket, &status) < 0) continue;
    earlier.contains(status.st_ino) ? void(::shutdown(socket, SHUT_RDWR)) : void(suspects_.insert(status.st_ino));
  }
  timer_.start(period, [this] { look(); });
}

}  // namespace mpid

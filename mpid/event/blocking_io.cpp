#include "mpid/event/blocking_io.hpp"

#include <poll.h>
#include <unistd.h>

namespace mpid {
namespace {

// After a failed call: whether to repeat it, having waited if that helps.
bool worth_repeating(int descriptor, short events) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{.fd = descriptor, .events = events};
  ::poll(&wanted, 1, -1);
  return true;
}

}  // namespace

Result<void> write_blocking(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (!worth_repeating(descriptor, POLLOUT)) {
      return errno_error("write");
    }
  }
  return {};
}

Result<std::string> read_blocking(int descriptor, std::size_t max_bytes) {
  std::string bytes(max_bytes, '\0');
  while (true) {
    const ssize_t count = ::read(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.resize(static_cast<std::size_t>(count));
      return bytes;
    }
    if (!worth_repeating(descriptor, POLLIN)) return errno_error("read");
  }
}

}  // namespace mpid

#include "libmpi/dynamic/leader_link.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <optional>

#include "libmpi/construct/inter.hpp"
#include "libmpi/p2p/progress.hpp"
#include "libmpi/transport/dialect.hpp"

namespace mpid::dynamic {
namespace {

// Goes before the bytes of each exchange.
struct Preface {
  static constexpr std::uint64_t max_bytes = 1 << 30;

  std::uint64_t version = transport::dialect;
  std::uint64_t bytes = 0;
};

bool would_block(ssize_t result) { return result < 0 && (errno == EAGAIN || errno == EINTR); }

void require_open(bool is_open) {
  if (!is_open) fail(ErrorCode::port, "the other side closed the connection before the groups had met");
}

}  // namespace

bool LeaderLink::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (would_block(sent)) {
      p2p::wait_for_descriptor(socket(), POLLOUT);
      continue;
    }
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

bool LeaderLink::read(const Buffer& into) {
  for (std::uint64_t filled = 0; filled < into.bytes;) {
    const ssize_t received = ::recv(socket(), into.base + filled, into.bytes - filled, MSG_DONTWAIT);
    if (would_block(received)) {
      p2p::wait_for_descriptor(socket(), POLLIN);
      continue;
    }
    if (received <= 0) return false;
    filled += received;
  }
  return true;
}

std::string LeaderLink::exchange(const std::string& ours) {
  Preface preface{.bytes = ours.size()};
  const std::string message = std::string{reinterpret_cast<const char*>(&preface), sizeof preface} + ours;
  if (speaks_first_) require_open(write(message));
  require_open(read(bytes_of(preface)));
  if (preface.version != transport::dialect || preface.bytes > Preface::max_bytes) {
    fail(ErrorCode::port, "the other side does not run this version of mpid");
  }
  std::string theirs(preface.bytes, '\0');
  require_open(read(bytes_at(theirs.data(), theirs.size())));
  if (!speaks_first_) require_open(write(message));
  return theirs;
}

Ref<comm::Communicator> connect_over_link(comm::Communicator& local, int root, FunctionRef<LeaderLink()> open) {
  std::optional<LeaderLink> link;
  return construct::connect_groups(local, root, [&](const std::string& ours) {
    if (!link) link = open();
    return link->exchange(ours);
  });
}

bool wait_unless(int alarm, int descriptor, short events) {
  std::array<pollfd, 2> watched = {{{descriptor, events, 0}, {alarm, POLLIN, 0}}};
  const Fd either = opened(::epoll_create1(EPOLL_CLOEXEC), ErrorCode::other, "epoll_create1");
  for (const pollfd& one : watched) {
    epoll_event event{.events = static_cast<std::uint32_t>(one.events)};
    if (one.fd >= 0 && ::epoll_ctl(either.get(), EPOLL_CTL_ADD, one.fd, &event) != 0) {
      fail(ErrorCode::other, "epoll_ctl: {}", std::strerror(errno));
    }
  }
  while (::poll(watched.data(), watched.size(), 0) <= 0) p2p::wait_for_descriptor(either.get(), POLLIN);
  return watched[0].revents != 0;
}

Fd start_alarm(std::chrono::milliseconds delay) {
  Fd timer = opened(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), ErrorCode::other, "timerfd_create");
  // One nanosecond more, because a time of zero would switch the timer off.
  const itimerspec time{.it_value = {.tv_sec = delay.count() / 1000, .tv_nsec = delay.count() % 1000 * 1'000'000 + 1}};
  ::timerfd_settime(timer.get(), 0, &time, nullptr);
  return timer;
}

Fd opened(int descriptor, ErrorCode code, const char* call) {
  if (descriptor < 0) fail(code, "{}: {}", call, std::strerror(errno));
  return Fd{descriptor};
}

}  // namespace mpid::dynamic

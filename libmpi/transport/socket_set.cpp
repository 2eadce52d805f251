#include "libmpi/transport/socket_set.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include <algorithm>

namespace mpid::transport {

Result<void> SocketSet::open() {
  epoll_ = new_descriptor([] { return ::epoll_create1(EPOLL_CLOEXEC); });
  if (!epoll_) return errno_error("epoll_create");
  return {};
}

Result<void> SocketSet::add(int descriptor, std::uint32_t events, SocketHandler& handler) {
  epoll_event event{events, {&handler}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) < 0) return errno_error("epoll_ctl");
  return {};
}

void SocketSet::change(int descriptor, std::uint32_t events, SocketHandler& handler) {
  epoll_event event{events, {&handler}};
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, descriptor, &event);
}

// Closing is not enough: a child that the rank forked may hold a copy.
void SocketSet::remove(int descriptor) { ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr); }

bool SocketSet::poll() {
  constexpr int batch = 64;
  epoll_event events[batch];
  const int count = ::epoll_wait(epoll_.get(), events, batch, 0);
  bool moved = false;
  for (int i = 0; i < count; ++i) moved |= static_cast<SocketHandler*>(events[i].data.ptr)->on_ready(events[i].events);
  return moved;
}

void SocketSet::sleep(int timeout_ms) const {
  epoll_event event{};
  ::epoll_wait(epoll_.get(), &event, 1, timeout_ms);
}

void SocketSet::sleep(int timeout_ms, int other) const {
  pollfd both[] = {{epoll_.get(), POLLIN}, {other, POLLIN}};
  ::poll(both, 2, timeout_ms);
}

Fd new_descriptor(FunctionRef<int()> make) {
  Fd descriptor{make()};
  if (descriptor || errno != EMFILE) return descriptor;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur * 2, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return Fd{make()};
}

}  // namespace mpid::transport

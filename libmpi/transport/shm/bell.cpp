#include "libmpi/transport/shm/bell.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cstring>
#include <ctime>

namespace mpid::transport {
namespace {

constexpr std::size_t chosen_name_bytes = 6;  // unix(7): a NUL and five digits

Fd datagram_socket() {
  return new_descriptor([] { return ::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
}

}  // namespace

Result<void> Bell::move_to_sockets() {
  receiver_ = datagram_socket();
  if (!receiver_) return errno_error("socket");
  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t bytes = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(receiver_.get(), generic, sizeof address.sun_family) < 0) return errno_error("bind");
  if (::getsockname(receiver_.get(), generic, &bytes) < 0) return errno_error("getsockname");
  std::memcpy(segment_.area(segment_.own_local_rank()).socket_name, address.sun_path, chosen_name_bytes);
  ring(segment_.own_local_rank());  // another thread may sleep on the futex
  return sockets_.add(receiver_.get(), EPOLLIN, *this);
}

void Bell::arm() {
  own().state.store(receiver_ ? Doorbell::on_sockets : Doorbell::on_futex, std::memory_order_release);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Bell::sleep(int timeout_ms) const {
  if (own().state.load(std::memory_order_relaxed) == Doorbell::on_sockets) return sockets_.sleep(timeout_ms);
  sleep_on_futex(Doorbell::on_futex, timeout_ms);
}

void Bell::sleep_on_futex(Doorbell::State state, int timeout_ms) const {
  const timespec timeout{timeout_ms / 1000, timeout_ms % 1000 * 1'000'000L};
  ::syscall(SYS_futex, &own().state, FUTEX_WAIT, state, &timeout, nullptr, 0);
}

// Without a descriptor to spare, the helper hears only of shared memory, and finds the rest after its timeout.
void Bell::arm_for_helper() {
  if (receiver_ && !helper_event_)
    helper_event_ = new_descriptor([] { return ::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC); });
  own().state.store(helper_event_ ? Doorbell::on_sockets : Doorbell::helper_on_futex, std::memory_order_release);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Bell::sleep_as_helper(int timeout_ms) const {
  if (!helper_event_) return sleep_on_futex(Doorbell::helper_on_futex, timeout_ms);
  if (own().state.load(std::memory_order_relaxed) == Doorbell::awake) return;
  sockets_.sleep(timeout_ms, helper_event_.get());
  eventfd_t count = 0;
  ::eventfd_read(helper_event_.get(), &count);
}

void Bell::rouse_helper() {
  disarm();
  helper_event_ ? void(::eventfd_write(helper_event_.get(), 1)) : own().wake_futex();
}

void Bell::wake(LocalRank local_rank) {
  Doorbell& doorbell = segment_.doorbell(local_rank);
  const std::uint32_t state = doorbell.state.exchange(Doorbell::awake, std::memory_order_acq_rel);
  if (state == Doorbell::on_futex || state == Doorbell::helper_on_futex) doorbell.wake_futex();
  if (state != Doorbell::on_sockets || (sender_ && send_datagram(local_rank))) return;
  // Datagrams that others have not read yet count against their sender's buffer. A new socket has a new buffer.
  sender_.reset();
  sender_ = datagram_socket();
  send_datagram(local_rank);
}

bool Bell::send_datagram(LocalRank local_rank) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::memcpy(address.sun_path, segment_.area(local_rank).socket_name, chosen_name_bytes);
  const socklen_t bytes = sizeof address.sun_family + chosen_name_bytes;
  return ::sendto(sender_.get(), "", 1, MSG_NOSIGNAL, reinterpret_cast<sockaddr*>(&address), bytes) == 1;
}

bool Bell::on_ready(std::uint32_t /*events*/) {
  char byte = 0;
  ::recv(receiver_.get(), &byte, 1, 0);
  return false;
}

}  // namespace mpid::transport

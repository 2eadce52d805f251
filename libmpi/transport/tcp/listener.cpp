#include "libmpi/transport/tcp/listener.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

namespace mpid::transport {

Listener::Listener(Fd socket, const EndpointAddress& endpoint, SocketSet& sockets, Handlers handlers)
    : socket_(std::move(socket)), endpoint_(endpoint), sockets_(sockets), handlers_(std::move(handlers)) {}

Result<void> Listener::start() { return sockets_.add(socket_.get(), EPOLLIN, *this); }

void Listener::forget_closed() {
  if (std::exchange(any_closed_, false)) strangers_.remove_if([](const Stranger& each) { return !each.socket; });
}

bool Listener::on_ready(std::uint32_t /*events*/) {
  Fd socket = new_descriptor([&] { return ::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
  if (!socket) {
    if (errno != EMFILE && errno != ENFILE) return false;
    const Error why = errno_error("accept a connection");
    if (!drop_oldest_stranger()) handlers_.on_failure(why);
    return true;
  }
  if (strangers_.size() >= max_strangers) drop_oldest_stranger();
  Stranger& stranger = strangers_.emplace_back(*this, std::move(socket));
  if (const Result<void> added = sockets_.add(stranger.socket.get(), EPOLLIN, stranger); !added) {
    handlers_.on_failure(added.error());
  }
  stranger.on_ready(EPOLLIN);
  return true;
}

bool Listener::drop_oldest_stranger() {
  for (Stranger& stranger : strangers_) {
    if (stranger.socket) return static_cast<bool>(stranger.leave());
  }
  return false;
}

bool Listener::is_ours(const Greeting& greeting) const {
  unsigned difference = 0;  // takes the same time wherever the secrets differ
  for (std::size_t i = 0; i < endpoint_.secret.size(); ++i) difference |= greeting.secret[i] ^ endpoint_.secret[i];
  return difference == 0 && greeting.version == Greeting::current_version;
}

Fd Listener::Stranger::leave() {
  listener.sockets_.remove(socket.get());
  listener.any_closed_ = true;
  return std::move(socket);
}

bool Listener::Stranger::on_ready(std::uint32_t /*events*/) {
  if (!socket) return false;
  char* rest = reinterpret_cast<char*>(&greeting) + received_bytes;
  const ssize_t count = ::recv(socket.get(), rest, sizeof greeting - received_bytes, 0);
  if (count < 0 && errno == EAGAIN) return false;
  if (count > 0) received_bytes += count;
  if (count > 0 && received_bytes < sizeof greeting) return true;
  Fd connection = leave();
  if (count > 0 && listener.is_ours(greeting)) listener.handlers_.on_greeted(greeting.from, std::move(connection));
  return true;
}

}  // namespace mpid::transport

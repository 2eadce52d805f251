#include "mpid/supervisor/node/rank_server.hpp"

#include <utility>

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "mpid/supervisor/common/messages.hpp"

namespace mpid {

void RankConnection::hang_up() const { ::shutdown(socket_, SHUT_RDWR); }

Result<std::unique_ptr<RankServer>> RankServer::open(Loop& loop, Handlers handlers) {
  std::string name = fmt::format("mpid-{:016x}", random_number());
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], name.size());
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  Fd listener{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (!listener || ::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), length) < 0 ||
      ::listen(listener.get(), SOMAXCONN) < 0) {
    return errno_error("listen for ranks");
  }
  return std::make_unique<RankServer>(loop, std::move(listener), std::move(name), std::move(handlers));
}

RankServer::RankServer(Loop& loop, Fd listener, std::string name, Handlers handlers)
    : loop_(loop),
      listener_(std::move(listener)),
      watch_(loop, listener_.get()),
      name_(std::move(name)),
      handlers_(std::move(handlers)) {
  watch_.when_readable([this] { accept_all(); });
}

void RankServer::hold(bool held) {
  held_ = held;
  if (!held && std::exchange(is_awaited_, false)) accept_all();
}

void RankServer::accept_all() {
  is_awaited_ = held_;
  if (held_) return;
  constexpr int max_per_turn = 64;  // anybody on the machine can dial an abstract socket
  for (int count = 0; count < max_per_turn; ++count) {
    Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (socket) {
      serve(std::move(socket));
    } else if (errno == EAGAIN) {
      break;
    } else if (errno != ECONNABORTED) {
      handlers_.on_failed(errno_error("accept a rank's connection"));
      return;
    }
  }
  watch_.when_readable([this] { accept_all(); });
}

void RankServer::serve(Fd socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) < 0 || peer.uid != ::geteuid()) return;
  const int key = socket.get();
  RankConnection& connection =
      connections_.try_emplace(key, UnixConnection::adopt(loop_, std::move(socket)), key, peer.pid).first->second;
  const auto call = [](Callback handler) {  // a copy, since it may clear the handlers
    if (handler) handler();
  };
  connection.connection_->start(
      {.on_frame = [this, &connection](const std::string& frame) { receive(connection, frame); },
       .on_closed =
           [this, key, call, &connection](const Error&) {
             call(connection.handlers.on_closed);
             connections_.erase(key);
           },
       .on_drained = [call, &connection] { call(connection.handlers.on_drained); }},
      wire::max_frame_bytes);
}

void RankServer::receive(RankConnection& connection, std::string_view frame) const {
  if (frame.empty()) return;
  const auto kind = static_cast<wire::Kind>(frame[0]);
  if (const auto on_message = connection.handlers.on_message) {
    on_message(kind, frame.substr(1));
  } else if (kind == wire::Kind::crash) {
    const Result<wire::Crash> crash = wire::decode_fields<wire::Crash>(frame.substr(1));
    crash ? handlers_.on_crash(connection, *crash) : connection.hang_up();
  } else if (const Result<wire::Hello> hello = wire::decode_fields<wire::Hello>(frame.substr(1));
             kind == wire::Kind::hello && hello && hello->version == wire::version) {
    handlers_.on_hello(connection, *hello);
  } else if (kind == wire::Kind::hello) {
    connection.send(
        wire::Answer{.text = fmt::format("the launcher speaks version {} of the rank wire, and this library another",
                                         wire::version)});
  }
}

}  // namespace mpid

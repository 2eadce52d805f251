// The frames inside TLS, from a peer that has the key.
#include <endian.h>

#include "mpid/event/tls.hpp"
#include "mpid/event/tls_session.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_frame_bytes = 1000;

template <class Value>
Value given(Result<Value> result) {
  expect(static_cast<bool>(result), result.error().message().c_str());
  return std::move(*result);
}

// After the handshake it sends `content` as it is, and then the end of the file.
class Client {
 public:
  Client(Loop& loop, const Endpoint& server, const std::string& key, std::string_view content)
      : socket_(given(begin_connect(server))),
        watch_(loop, socket_.get()),
        session_(given(TlsSession::create(TlsSession::Role::client, {key}))),
        content_(content) {
    watch_.when_writable([this] { advance(); });
  }

 private:
  void advance() {
    std::array<char, 4096> heard{};
    const ssize_t count = ::recv(socket_.get(), heard.data(), heard.size(), 0);
    std::string plain;
    std::string wire;
    expect(accepted(session_->receive({heard.data(), count > 0 ? static_cast<std::size_t>(count) : 0}, plain)), "TLS");
    if (session_->established() && !content_.empty()) session_->send(content_);
    session_->take_output(wire);
    expect(::send(socket_.get(), wire.data(), wire.size(), MSG_NOSIGNAL) == std::ssize(wire), "room in the socket");
    if (!session_->established()) return watch_.when_readable([this] { advance(); });
    ::shutdown(socket_.get(), SHUT_WR);
  }

  Fd socket_;
  Watch watch_;
  std::unique_ptr<TlsSession> session_;
  std::string_view content_;
};

}  // namespace

std::vector<std::string> examples() {
  using namespace std::string_literals;
  return {"\3\0\0\0one\0\0\0\0\5\0\0\0three"s, "\xe8\3\0\0"s + std::string(max_frame_bytes, 'x')};
}

void try_input(std::string_view input) {
  static Loop loop;
  static std::function<void(std::unique_ptr<TlsConnection>)> on_connection;
  static const std::string key(tls_key_bytes, 'k');
  static Fd socket = given(listen_tcp("127.0.0.1", {}));
  static const Endpoint endpoint = local_endpoint(socket.get());
  static const TlsListener listener{loop, std::move(socket), {key}, [](auto link) { on_connection(std::move(link)); }};

  input = input.substr(0, 8192);
  const Client client{loop, endpoint, key, input};
  const auto on_frame = [&](const std::string& frame) {
    expect(frame.size() <= max_frame_bytes && input.substr(4).starts_with(frame), "a frame is what was sent");
    input.remove_prefix(4 + frame.size());
  };
  std::unique_ptr<TlsConnection> server;
  on_connection = [&](std::unique_ptr<TlsConnection> link) {
    server = std::move(link);
    server->start({.on_frame = on_frame, .on_closed = [](const Error& /*why*/) { loop.stop(); }}, max_frame_bytes);
  };
  loop.run();
  std::uint32_t size = UINT32_MAX;
  if (input.size() >= sizeof size) input.copy(reinterpret_cast<char*>(&size), sizeof size);
  expect(le32toh(size) > std::min(max_frame_bytes, input.size() - sizeof size), "no whole frame is kept back");
}

}  // namespace mpid

#include "mpid/event/tls.hpp"

#include <endian.h>
#include <sys/socket.h>

#include <list>
#include <optional>
#include <utility>

#include "mpid/base/quantity.hpp"
#include "mpid/event/deadline.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/event/tls_session.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t header_bytes = 4;
constexpr std::size_t read_bytes = 65536;  // at one turn of the loop, so that a flood starves nobody

class TlsStream final : public TlsConnection {
 public:
  using OnHandshake = std::function<void(bool succeeded)>;

  explicit TlsStream(Loop& loop) : loop_(loop), deadline_(loop), deferred_(loop) {}

  void dial(const Endpoint& peer, const std::string& key, std::chrono::milliseconds timeout) {
    remote_ = peer;
    Result<Fd> socket = begin_connect(peer);
    if (!socket) return fail(socket.error());
    if (!open(std::move(*socket), TlsSession::Role::client, {key}, timeout)) return;
    watch_->when_writable([this] {
      if (Result<void> connected = connect_outcome(socket_.get()); !connected) return fail(connected.error());
      absorb({});
      schedule();
    });
  }

  void accept(Fd socket, std::vector<std::string> keys, OnHandshake on_handshake) {
    remote_ = remote_endpoint(socket.get());
    on_handshake_ = std::move(on_handshake);
    if (open(std::move(socket), TlsSession::Role::server, std::move(keys), TlsListener::handshake_timeout)) schedule();
  }

  void start(Handlers handlers, std::size_t max_frame_bytes) override {
    handlers_ = std::make_shared<Handlers>(std::move(handlers));
    max_frame_bytes_ = max_frame_bytes;
    schedule();
  }

  void send(std::string frame) override {
    if (failure_ || cannot_write_) return;
    const std::uint32_t size = htole32(static_cast<std::uint32_t>(frame.size()));
    unsealed_.append(reinterpret_cast<const char*>(&size), header_bytes).append(frame);
    owes_drained_ = true;
    if (established()) flush();
  }

  std::size_t queued_bytes() const override { return unsealed_.size() + wire_.size() - written_; }
  std::size_t received_bytes() const override { return received_bytes_; }

  void pause_reading(bool paused) override {
    if (std::exchange(paused_, paused) && !paused) schedule();
  }

  const std::string& key() const override { return session_->key(); }
  Endpoint local() const override { return local_endpoint(socket_.get()); }
  Endpoint remote() const override { return remote_; }

 private:
  bool established() const { return session_ && session_->established(); }
  bool wants_frames() const { return handlers_ && !paused_; }

  bool open(Fd socket, TlsSession::Role role, std::vector<std::string> keys, std::chrono::milliseconds timeout) {
    Result<std::unique_ptr<TlsSession>> session = TlsSession::create(role, std::move(keys));
    if (!session) {
      fail(session.error());
      return false;
    }
    session_ = std::move(*session);
    socket_ = std::move(socket);
    watch_.emplace(loop_, socket_.get());
    connecting_ = role == TlsSession::Role::client;
    start_deadline(deadline_, timeout, [this, timeout] {
      if (!established()) fail(Error{fmt::format("no answer within {}", format_duration(timeout)), ETIMEDOUT});
      schedule();
    });
    return true;
  }

  // Only records the failure. The owner hears of it from advance(), after the frames that came before it.
  void fail(const Error& why) {
    if (failure_) return;
    failure_ = established() ? why : why.context("connect to {}", remote_.text());
    deadline_.cancel();
    if (watch_) watch_->cancel();
    schedule();
  }

  void schedule() {
    deferred_.start(0s, [this] { advance(); });
  }

  void read_socket() {
    char buffer[read_bytes];
    const ssize_t size = ::recv(socket_.get(), buffer, sizeof buffer, 0);
    if (size > 0) return absorb({buffer, static_cast<std::size_t>(size)});
    if (size == 0) return fail(Error{"it closed the connection"});
    if (errno != EAGAIN && errno != EINTR) fail(Error{std::strerror(errno), errno});
  }

  void absorb(std::string_view wire) {
    connecting_ = false;
    received_bytes_ += wire.size();
    const bool in_handshake = !established();
    received_.erase(0, std::exchange(delivered_, 0));
    const Result<void> received = session_->receive(wire, received_);
    if (in_handshake) flush();  // also after a failure, so that the peer learns why
    if (in_handshake && established()) deadline_.cancel();
    if (!received) fail(received.error());
  }

  void flush() {
    if (established() && !unsealed_.empty()) {
      session_->send(unsealed_);
      unsealed_.clear();
    }
    if (written_ >= wire_.size() / 2) wire_.erase(0, std::exchange(written_, 0));
    session_->take_output(wire_);
    while (written_ < wire_.size()) {
      const ssize_t size = ::send(socket_.get(), wire_.data() + written_, wire_.size() - written_, MSG_NOSIGNAL);
      if (size < 0 && (errno == EAGAIN || errno == EINTR)) return watch_->when_writable([this] { flush(); });
      // The reading side reports a broken connection, after it has delivered the peer's last frames.
      if (size < 0) cannot_write_ = true;
      written_ = size < 0 ? wire_.size() : written_ + static_cast<std::size_t>(size);
    }
    if (owes_drained_ && handlers_ && handlers_->on_drained) schedule();
  }

  std::optional<std::string> take_frame() {
    if (received_.size() - delivered_ < header_bytes) return std::nullopt;
    std::uint32_t size = 0;
    std::memcpy(&size, received_.data() + delivered_, header_bytes);
    size = le32toh(size);
    if (size > max_frame_bytes_) {
      fail(make_error("it sent a frame of {} bytes, and the limit is {}", size, max_frame_bytes_));
      return std::nullopt;
    }
    if (received_.size() - delivered_ < header_bytes + size) return std::nullopt;
    delivered_ += header_bytes + size;
    return received_.substr(delivered_ - size, size);
  }

  // The only place that calls the owner, who may destroy this object in any of the calls.
  void advance() {
    deferred_.cancel();
    if (on_handshake_ && (established() || failure_)) return std::exchange(on_handshake_, {})(established());
    const Lifetime::Witness alive = lifetime_.witness();
    while (wants_frames()) {
      std::optional<std::string> frame = take_frame();
      if (!frame) break;
      std::shared_ptr { handlers_ } -> on_frame(std::move(*frame));
      if (alive.expired()) return;
    }
    if (failure_) {
      if (wants_frames()) std::exchange(handlers_, {})->on_closed(Error{*failure_});
      return;
    }
    if (!connecting_ && (wants_frames() || !established())) watch_->when_readable([this] { on_readable(); });
    if (owes_drained_ && queued_bytes() == 0 && !cannot_write_ && handlers_ && handlers_->on_drained) {
      owes_drained_ = false;
      std::shared_ptr { handlers_ } -> on_drained();
    }
  }

  void on_readable() {
    if (wants_frames() || !established()) read_socket();
    advance();
  }

  Loop& loop_;
  Endpoint remote_;
  Fd socket_;
  std::optional<Watch> watch_;
  Timer deadline_;
  Timer deferred_;
  std::unique_ptr<TlsSession> session_;
  OnHandshake on_handshake_;
  std::shared_ptr<Handlers> handlers_;  // shared, so that one of them may replace them all
  std::size_t max_frame_bytes_ = 0;
  std::string unsealed_;  // frames that wait for the handshake
  std::string wire_;
  std::size_t written_ = 0;  // of wire_
  std::string received_;
  std::size_t delivered_ = 0;  // of received_
  std::size_t received_bytes_ = 0;
  std::optional<Error> failure_;
  bool connecting_ = false;
  bool paused_ = false;
  bool cannot_write_ = false;
  bool owes_drained_ = false;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<TlsConnection> TlsConnection::dial(Loop& loop, const Endpoint& peer, const std::string& key,
                                                   std::chrono::milliseconds timeout) {
  auto stream = std::make_unique<TlsStream>(loop);
  stream->dial(peer, key, timeout);
  return stream;
}

struct TlsListener::Impl {
  Loop& loop;
  Fd socket;
  std::vector<std::string> keys;
  OnConnection on_connection;
  Watch watch{loop, socket.get()};
  Timer retry{loop};
  std::list<std::unique_ptr<TlsStream>> handshakes;  // the oldest first
  Result<void> shortage;

  void wait() {
    watch.when_readable([this] { accept(); });
  }

  void accept() {
    Result<Fd> accepted = accept_tcp(socket.get());
    const int error_number = accepted.error().error_number();
    if (accepted) {
      greet(std::move(*accepted));
    } else if (error_number == EMFILE || error_number == ENFILE || error_number == ENOMEM || error_number == ENOBUFS) {
      shortage = accepted.error();
      if (handshakes.empty()) return retry.start(100ms, [this] { wait(); });
      handshakes.pop_front();
    }
    wait();
  }

  void greet(Fd accepted) {
    if (handshakes.size() == max_handshakes) handshakes.pop_front();
    const auto position = handshakes.insert(handshakes.end(), std::make_unique<TlsStream>(loop));
    (*position)->accept(std::move(accepted), keys, [this, position](bool succeeded) {
      std::unique_ptr<TlsStream> stream = std::move(*position);
      handshakes.erase(position);
      if (succeeded) OnConnection{on_connection}(std::move(stream));  // a copy, as it may destroy the listener
    });
  }
};

TlsListener::TlsListener(Loop& loop, Fd listening_socket, std::vector<std::string> keys, OnConnection on_connection)
    : impl_(new Impl{loop, std::move(listening_socket), std::move(keys), std::move(on_connection)}) {
  impl_->wait();
}

TlsListener::~TlsListener() = default;

void TlsListener::set_keys(std::vector<std::string> keys) { impl_->keys = std::move(keys); }

Result<void> TlsListener::shortage() const { return impl_->shortage; }

Result<void> prepare_tls() { return TlsSession::load_library(); }

}  // namespace mpid

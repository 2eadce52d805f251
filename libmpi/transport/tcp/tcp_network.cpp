#include "libmpi/transport/tcp/tcp_network.hpp"

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/event_ring.hpp"
#include "libmpi/support/random.hpp"
#include "libmpi/transport/tcp/address.hpp"
#include "libmpi/transport/tcp/dialler.hpp"

namespace mpid::transport {
namespace {

void prepend_marker(Stream& stream, FrameKind kind) {
  const FrameHeader marker{.kind = kind};
  stream.prepend(std::as_bytes(std::span{&marker, 1}));
}

}  // namespace

// The channel to one process, and the one or two connections behind it.
class TcpNetwork::Link final : public Channel, Stream::Owner {
 public:
  Link(TcpNetwork& network, ProcessIndex process)
      : Channel(vitals->bytes_by(TransportKind::tcp)), network_(network), process_(process) {}

  std::optional<EndpointAddress> endpoint;

  bool is_gone() const { return gone_; }

  bool write(OutgoingFrame& frame) override {
    if (gone_) return write_to_departed(frame.header);
    if (outgoing_ == nullptr && !dial()) return false;
    if (frame.written == 0 && must_move() && !move()) return false;
    return outgoing_->write(frame);
  }

  void adopt(Fd socket) {
    if (accepted_ || lost_) return;
    gone_ = false;  // a rank that has refused our call may have called us before it exited
    event_ring.record("accepts a connection from rank {}", process_);
    std::string address = describe_peer_address(socket);
    accepted_ = make_stream(std::move(socket), std::move(address));
    if (const Result<void> started = accepted_->start(); !started) network_.fail(started.error());
    if (outgoing_ == nullptr) outgoing_ = accepted_.get();
  }

  void check_silence(std::int64_t now_ns) {
    const auto limit_ms = static_cast<std::int64_t>(network_.launcher_.welcome.link_timeout_ms);
    if (dialler_ && !dialled_->is_unanswered()) dialler_.reset();
    for (Stream* stream : {dialled_.get(), accepted_.get()}) {
      if (stream == nullptr) continue;
      Result<void> alive;
      if (dialler_ && stream == dialled_.get()) {
        alive = dialler_->persist(now_ns,
                                  network_.directory_.is_foreign(process_) ? std::nullopt : network_.all_asleep_ns_);
      } else if (stream->silence_ns(now_ns) >= limit_ms * millisecond_ns) {
        alive = make_error("no answer for {} ms", limit_ms);
      }
      if (alive) continue;
      if (!network_.directory_.is_held(process_)) return depart();
      return lose(alive.error().context("{}", stream->address()).message());
    }
  }

  // We learn that it has left when its connection ends, so this opens one if there is none.
  bool has_left() {
    if (!gone_ && outgoing_ == nullptr && !network_.directory_.is_foreign(process_)) dial();
    return gone_;
  }

  bool say_goodbye() {
    if (outgoing_ == nullptr) return true;
    if (!std::exchange(said_goodbye_, true)) prepend_marker(*outgoing_, FrameKind::goodbye);
    return outgoing_->flush() && outgoing_->all_acknowledged();
  }

 private:
  wire::LinkFailed failure(std::string reason) const {
    const ProcessId peer = network_.directory_.id_of(process_);
    return {peer.world, static_cast<std::uint32_t>(peer.rank), std::move(reason)};
  }

  [[noreturn]] void fail(std::string reason) { network_.launcher_.end_job(failure(std::move(reason))); }

  // A lost rank of our world just falls silent, as in shared memory, and the lead ends the job. Losing a process of
  // another world ends it here, because our job might succeed before any lead had judged the loss.
  void lose(std::string reason) {
    if (network_.directory_.is_foreign(process_)) fail(std::move(reason));
    network_.launcher_.report_lost_link(failure(std::move(reason)));
    event_ring.record("has lost the link to rank {}", process_);
    lost_ = true;
    depart();
  }

  bool write_to_departed(const FrameHeader& header) {
    if (!may_cross_goodbye(header.kind) && !network_.world_may_leave_ && !lost_) fail("it has finalised or exited");
    return true;
  }

  std::unique_ptr<Stream> make_stream(Fd socket, std::string address) {
    FrameSink& sink = network_.sink_of_(process_);
    Stream::Owner& owner = *this;
    return std::make_unique<Stream>(std::move(socket), std::move(address), network_.sockets_, sink, owner);
  }

  bool dial() {
    if (!endpoint) {
      if (network_.directory_.is_foreign(process_)) fail("its address is unknown");
      if (!std::exchange(asked_for_endpoint_, true)) network_.launcher_.find_endpoint(process_);
      return false;
    }
    dialled_ = make_stream({}, describe_address(*endpoint));
    const Greeting greeting{.from = network_.endpoint_.id, .secret = endpoint->secret};
    dialled_->prepend(std::as_bytes(std::span{&greeting, 1}));
    dialler_ = std::make_unique<Dialler>(*endpoint, network_.launcher_.welcome, *dialled_);
    if (const Result<void> dialled = dialler_->dial(); !dialled) {
      fail(dialled.error().context("{}", dialled_->address()).message());
    }
    event_ring.record("dials rank {}", process_);
    outgoing_ = dialled_.get();
    return true;
  }

  bool must_move() const {
    return accepted_ && outgoing_ != accepted_.get() && network_.endpoint_.id > network_.directory_.id_of(process_);
  }

  bool move() {
    if (!std::exchange(moved_, true)) prepend_marker(*outgoing_, FrameKind::moved);
    if (!outgoing_->flush()) return false;
    outgoing_ = accepted_.get();
    prepend_marker(*outgoing_, FrameKind::continued);
    return true;
  }

  void retire(std::unique_ptr<Stream>& stream) {
    if (!stream) return;
    if (stream == dialled_) dialler_.reset();
    stream->close();
    if (network_.likeliest_ == stream.get()) network_.likeliest_ = nullptr;
    network_.closed_.push_back(std::move(stream));
  }

  void depart() {
    event_ring.record("closes TCP to rank {}", process_);
    gone_ = true;
    outgoing_ = nullptr;
    retire(dialled_);
    retire(accepted_);
  }

  void on_marker(Stream& stream, const FrameHeader& marker) override {
    const FrameKind kind = marker.kind;
    if (kind == FrameKind::handshake && network_.on_handshake) network_.on_handshake(process_, marker);
    if (kind == FrameKind::continued && !peer_moved_) stream.pause();
    if (kind == FrameKind::goodbye) peer_said_goodbye_ = true;
    if (kind == FrameKind::moved) {
      peer_moved_ = true;
      retire(accepted_);
      if (dialled_) dialled_->resume();
      if (!why_ended_.empty()) end_unless_readable();
    }
  }

  // The last frames of a process that may leave, and its goodbye, may still wait on the other connection.
  void on_end(Stream& stream, const std::string& why) override {
    why_ended_ = fmt::format("{}: {}", stream.address(), why);
    const bool superseded = moved_ && &stream != outgoing_;
    if (superseded) retire(dialled_);
    superseded || network_.directory_.is_foreign(process_) || network_.world_may_leave_ ? end_unless_readable() : end();
  }

  void end_unless_readable() {
    if (!(dialled_ && dialled_->is_read()) && !(accepted_ && accepted_->is_read())) end();
  }

  void end() {
    const bool expected = network_.directory_.is_foreign(process_)
                              ? peer_said_goodbye_ || !network_.directory_.is_held(process_)
                              : network_.world_may_leave_;
    expected ? depart() : lose(why_ended_);
  }

  void on_bad_buffer(const char* fault) override {
    network_.launcher_.end_job(
        wire::Abort{static_cast<int>(ErrorCode::buffer),
                    fmt::format("{}: MPI_ERR_BUFFER: {} (Bad address); check its address, count and datatype",
                                current_call != nullptr ? current_call : "MPI", fault)});
  }

  void on_traffic(Stream& stream) override {
    if (stream.is_open()) network_.likeliest_ = &stream;
  }

  TcpNetwork& network_;
  ProcessIndex process_;
  std::unique_ptr<Stream> dialled_;
  std::unique_ptr<Dialler> dialler_;  // until `dialled_` has been answered
  std::unique_ptr<Stream> accepted_;
  Stream* outgoing_ = nullptr;
  std::string why_ended_;  // the latest connection to do so
  bool asked_for_endpoint_ = false;
  bool moved_ = false;
  bool peer_moved_ = false;
  bool said_goodbye_ = false;
  bool peer_said_goodbye_ = false;
  bool gone_ = false;
  bool lost_ = false;
};

TcpNetwork::TcpNetwork(bootstrap::Launcher& launcher, Directory& directory, SocketSet& sockets, SinkOf sink_of)
    : launcher_(launcher), directory_(directory), sockets_(sockets), sink_of_(sink_of) {
  endpoint_.id = directory.id_of(launcher.welcome.rank);
  fill_randomly(endpoint_.secret);
}

TcpNetwork::~TcpNetwork() = default;

Result<void> TcpNetwork::listen() {
  Result<Fd> socket = listen_for_endpoint(launcher_.welcome.address, launcher_.welcome.ports, endpoint_);
  if (!socket) return socket.error();
  Listener::Handlers handlers{
      .on_greeted = [this](ProcessId from,
                           Fd greeted) { link(directory_.find_or_add(from)).adopt(std::move(greeted)); },
      .on_failure = [this](const Error& why) { fail(why); }};
  return listener_.emplace(std::move(*socket), endpoint_, sockets_, std::move(handlers)).start();
}

TcpNetwork::Link& TcpNetwork::link(ProcessIndex process) {
  std::unique_ptr<Link>& link = links_[process];
  if (!link) link = std::make_unique<Link>(*this, process);
  return *link;
}

Channel& TcpNetwork::connect(ProcessIndex process) { return link(process); }

void TcpNetwork::set_endpoint(ProcessIndex process, const EndpointAddress& endpoint) {
  link(process).endpoint = endpoint;
}

// The streams have been read by the poll of the socket set.
bool TcpNetwork::poll_all() {
  forget_closed();
  return false;
}

void TcpNetwork::forget_closed() {
  closed_.clear();
  if (listener_) listener_->forget_closed();
}

void TcpNetwork::forget_departed(FunctionRef<bool(ProcessIndex)> release) {
  forget_closed();
  std::erase_if(links_, [&](const auto& entry) {
    return entry.second->is_gone() && !directory_.is_held(entry.first) && release(entry.first);
  });
}

void TcpNetwork::tick(std::int64_t now_ns) {
  for (auto& [process, link] : links_) link->check_silence(now_ns);
}

bool TcpNetwork::has_left(ProcessIndex process) { return link(process).has_left(); }

bool TcpNetwork::say_goodbye(bool to_own_world_too) {
  bool said = true;
  for (auto& [process, link] : links_) {
    if (to_own_world_too || directory_.is_foreign(process)) said &= link->say_goodbye();
  }
  return said;
}

void TcpNetwork::fail(const Error& why) {
  launcher_.end_job(wire::Abort{bootstrap::ended_by_mpid_status, why.context("TCP").message()});
}

}  // namespace mpid::transport

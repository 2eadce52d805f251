#include "libmpi/transport/tcp/link.hpp"

#include <algorithm>

#include "libmpi/support/clock.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/event_ring.hpp"
#include "libmpi/support/tuning.hpp"
#include "libmpi/transport/tcp/address.hpp"

namespace mpid::transport {
namespace {

void prepend_marker(Stream& stream, const FrameHeader& marker) { stream.prepend(std::as_bytes(std::span{&marker, 1})); }

}  // namespace

TcpNetwork::Link::Link(TcpNetwork& network, ProcessIndex process)
    : Channel(vitals->bytes_by(TransportKind::tcp)), network_(network), process_(process) {}

bool TcpNetwork::Link::write(OutgoingFrame& frame) {
  if (gone_) return write_to_departed(frame.header);
  if (!in_frame_ && !prepare_to_write()) return lost_;
  idle_since_ns_ = 0;
  const bool done = outgoing_->stream->write(frame);
  in_frame_ = !done && frame.written != 0;
  return done;
}

// Only a header is short enough for the kernel to take it or leave it.
bool TcpNetwork::Link::try_write(const FrameHeader& header, const Buffer& /*payload*/) {
  return !has_payload(header.kind) && !gone_ && prepare_to_write() && outgoing_->stream->try_write(header);
}

bool TcpNetwork::Link::must_end_stretch() {
  return outgoing_->has_ended() || (connections_.size() > 1 && outgoing_->is_dialled && usable_accepted() != nullptr &&
                                    network_.endpoint_.id > network_.directory_.id_of(process_));
}

bool TcpNetwork::Link::prepare_to_write() {
  if (outgoing_ != nullptr) {
    if (!must_end_stretch()) return true;
    if (!end_stretch()) return false;
  }
  Connection* accepted = usable_accepted();
  if (accepted != nullptr) begin_stretch(*accepted);
  return accepted != nullptr || dial();
}

TcpNetwork::Link::Connection* TcpNetwork::Link::usable_accepted() {
  const auto found =
      std::ranges::find_if(connections_, [](const Connection& each) { return !each.is_dialled && !each.has_ended(); });
  return found == connections_.end() ? nullptr : &*found;
}

void TcpNetwork::Link::begin_stretch(Connection& connection) {
  prepend_marker(*connection.stream, {.wide = {stretches_begun_++}, .kind = FrameKind::continued});
  outgoing_ = &connection;
}

// Returns false until the marker has left: the frames of the next stretch would wait for that.
bool TcpNetwork::Link::end_stretch() {
  Connection& connection = *outgoing_;
  if (!std::exchange(connection.we_have_moved, true)) prepend_marker(*connection.stream, {.kind = FrameKind::moved});
  if (!connection.stream->flush()) return false;
  outgoing_ = nullptr;
  if (connection.peer_has_moved) retire(connection);
  return true;
}

bool TcpNetwork::Link::dial() {
  if (!endpoint) {
    if (network_.directory_.is_foreign(process_)) fail("its address is unknown");
    if (!std::exchange(asked_for_endpoint_, true)) network_.launcher_.find_endpoint(process_);
    return false;
  }
  Connection& connection = add_connection({}, describe_address(*endpoint));
  connection.is_dialled = true;
  const Greeting greeting{.from = network_.endpoint_.id, .secret = endpoint->secret};
  connection.stream->prepend(std::as_bytes(std::span{&greeting, 1}));
  begin_stretch(connection);
  connection.dialler = std::make_unique<Dialler>(*endpoint, network_.launcher_.welcome, *connection.stream);
  if (const Result<void> dialled = connection.dialler->dial(); !dialled) {
    std::string reason = dialled.error().context("{}", connection.stream->address()).message();
    if (!network_.launcher_.outlives_losses()) fail(std::move(reason));
    lose(std::move(reason));
    return false;
  }
  event_ring.record("dials rank {}", process_);
  return true;
}

void TcpNetwork::Link::close_for_good() {
  lost_ = is_closed_for_good_ = true;
  depart();
}

void TcpNetwork::Link::adopt(Fd socket) {
  if (is_closed_for_good_) return;
  gone_ = lost_;  // a rank that has refused our call may have called us before it exited
  event_ring.record("accepts a connection from rank {}", process_);
  has_called_from_here = has_one_address(socket);
  std::string address = describe_peer_address(socket);
  if (const Result<void> started = add_connection(std::move(socket), std::move(address)).stream->start(); !started)
    network_.fail(started.error());
}

TcpNetwork::Link::Connection& TcpNetwork::Link::add_connection(Fd socket, std::string address) {
  FrameSink& sink = network_.sink_of_(process_);
  Stream::Owner& owner = *this;
  Connection& connection = connections_.emplace_back();
  connection.stream = std::make_unique<Stream>(std::move(socket), std::move(address), network_.sockets_, sink, owner);
  return connection;
}

TcpNetwork::Link::Connection& TcpNetwork::Link::connection_of(const Stream& stream) {
  return *std::ranges::find_if(connections_, [&](const Connection& each) { return each.stream.get() == &stream; });
}

void TcpNetwork::Link::retire(Connection& connection) {
  connection.stream->close();
  if (network_.likeliest_ == connection.stream.get()) network_.likeliest_ = nullptr;
  network_.closed_.push_back(std::move(connection.stream));
  if (outgoing_ == &connection) outgoing_ = nullptr;
  connections_.remove_if([&](const Connection& each) { return &each == &connection; });
}

void TcpNetwork::Link::tick(std::int64_t now_ns) {
  if (lost_) return;
  if (idle_since_ns_ == 0) idle_since_ns_ = now_ns;
  if (outgoing_ != nullptr && !in_frame_ && !said_goodbye_ && must_end_stretch()) end_stretch();
  check_silence(now_ns);
}

bool TcpNetwork::Link::close_if_idle(std::int64_t now_ns) {
  if (connections_.size() != 1 || gone_ || !is_open() || in_frame_ || now_ns - idle_since_ns_ < tuning.tcp.idle_ns)
    return false;
  Connection& connection = connections_.front();
  if (connection.dialler) return false;
  if (outgoing_ == nullptr) begin_stretch(connection);
  event_ring.record("gives up the idle connection to rank {}", process_);
  return end_stretch();
}

void TcpNetwork::Link::check_silence(std::int64_t now_ns) {
  const auto limit_ms = static_cast<std::int64_t>(network_.launcher_.welcome.link_timeout_ms);
  for (Connection& connection : connections_) {
    Stream& stream = *connection.stream;
    if (connection.dialler && !stream.is_unanswered()) connection.dialler.reset();
    Result<void> alive;
    if (connection.dialler) {
      alive = connection.dialler->persist(
          now_ns, network_.directory_.is_foreign(process_) ? std::nullopt : network_.all_asleep_ns_);
    } else if (stream.silence_ns(now_ns) >= limit_ms * millisecond_ns) {
      alive = make_error("no answer for {} ms", limit_ms);
    }
    if (alive) continue;
    if (!network_.directory_.is_held(process_)) return depart();
    return lose(alive.error().context("{}", stream.address()).message());
  }
}

// We learn that it has left when its connection ends, so this opens one if there is none.
bool TcpNetwork::Link::has_left() {
  if (!gone_ && connections_.empty() && !network_.directory_.is_foreign(process_)) dial();
  return gone_;
}

bool TcpNetwork::Link::say_goodbye() {
  if (lost_) return true;
  if (outgoing_ == nullptr && usable_accepted() != nullptr) begin_stretch(*usable_accepted());
  if (outgoing_ != nullptr && !outgoing_->we_have_moved && !std::exchange(said_goodbye_, true))
    prepend_marker(*outgoing_->stream, {.kind = FrameKind::goodbye});
  return std::ranges::all_of(
      connections_, [](const Connection& each) { return each.stream->flush() && each.stream->all_acknowledged(); });
}

void TcpNetwork::Link::on_marker(Stream& stream, const FrameHeader& marker) {
  if (marker.kind == FrameKind::handshake && network_.on_handshake) network_.on_handshake(process_, marker);
  if (marker.kind == FrameKind::bridging && network_.on_bridging) network_.on_bridging(process_, marker);
  if (marker.kind == FrameKind::continued) on_continued(connection_of(stream), marker.wide[0]);
  if (marker.kind == FrameKind::moved) on_moved(connection_of(stream));
  if (marker.kind == FrameKind::goodbye) peer_said_goodbye_ = true;
}

// A dialler that has seen no answer sends everything again, though we may have got the first attempt.
void TcpNetwork::Link::on_continued(Connection& connection, std::uint64_t stretch) {
  if (stretch < stretches_read_ || std::ranges::count(connections_, stretch, &Connection::peers_stretch) != 0) {
    why_ended_ = fmt::format("{}: the connection was opened twice", connection.stream->address());
    connection.stream->pause();
    return end();
  }
  connection.peers_stretch = stretch;
  if (stretch > stretches_read_) connection.stream->pause();
}

void TcpNetwork::Link::on_moved(Connection& connection) {
  connection.peer_has_moved = true;
  if (&connection != outgoing_) {
    retire(connection);
  } else if (!in_frame_) {
    end_stretch();
  }
  const auto next = std::ranges::find(connections_, ++stretches_read_, &Connection::peers_stretch);
  if (next != connections_.end()) next->stream->resume();
  if (!why_ended_.empty() && !gone_) end_unless_readable();
}

// The last frames of a process that may leave, and its goodbye, may still wait on another connection.
void TcpNetwork::Link::on_end(Stream& stream, const std::string& why) {
  Connection& connection = connection_of(stream);
  if (connection.we_have_moved && !connection.peers_stretch && &connection != outgoing_) {
    retire(connection);
    if (!why_ended_.empty()) end_unless_readable();
    return;
  }
  why_ended_ = fmt::format("{}: {}", stream.address(), why);
  network_.directory_.is_foreign(process_) || network_.world_may_leave_ ? end_unless_readable() : end();
}

void TcpNetwork::Link::on_bad_buffer(const char* fault) {
  network_.launcher_.end_job(
      wire::Abort{static_cast<int>(ErrorCode::buffer),
                  fmt::format("{}: MPI_ERR_BUFFER: {} (Bad address); check its address, count and datatype",
                              current_call != nullptr ? current_call : "MPI", fault)});
}

void TcpNetwork::Link::on_traffic(Stream& stream) {
  idle_since_ns_ = 0;
  if (stream.is_open()) network_.likeliest_ = &stream;
}

void TcpNetwork::Link::end_unless_readable() {
  if (std::ranges::none_of(connections_, [](const Connection& each) { return each.stream->is_read(); })) end();
}

void TcpNetwork::Link::end() {
  const bool expected = network_.directory_.is_foreign(process_)
                            ? peer_said_goodbye_ || !network_.directory_.is_held(process_)
                            : network_.world_may_leave_;
  expected ? depart() : lose(why_ended_);
}

void TcpNetwork::Link::depart() {
  event_ring.record("closes TCP to rank {}", process_);
  gone_ = true;
  in_frame_ = false;
  while (!connections_.empty()) retire(connections_.front());
}

// A lost rank of our world just falls silent, as in shared memory, and the lead ends the job. Losing a process of
// another world ends it here, because our job might succeed before any lead had judged the loss. In a job that outlives
// its ranks, the lead always judges.
//
// The connections are still read, since what the rank sent before it died may wait on another than the one that ended.
void TcpNetwork::Link::lose(std::string reason) {
  if (network_.directory_.is_foreign(process_) && !network_.launcher_.outlives_losses()) fail(std::move(reason));
  if (std::exchange(lost_, true)) return;
  network_.launcher_.report_lost_link(failure(std::move(reason)));
  event_ring.record("has lost the link to rank {}", process_);
  gone_ = true;
  in_frame_ = false;
  outgoing_ = nullptr;
}

void TcpNetwork::Link::fail(std::string reason) { network_.launcher_.end_job(failure(std::move(reason))); }

wire::LinkFailed TcpNetwork::Link::failure(std::string reason) const {
  const ProcessId peer = network_.directory_.id_of(process_);
  return {peer.world, static_cast<std::uint32_t>(peer.rank), std::move(reason)};
}

bool TcpNetwork::Link::write_to_departed(const FrameHeader& header) {
  const bool is_expected = network_.world_may_leave_ || lost_ || network_.launcher_.outlives_losses();
  if (!may_cross_goodbye(header.kind) && !is_expected) fail("it has finalised or exited");
  return true;
}

}  // namespace mpid::transport

#include "libmpi/transport/verbs/connection.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "libmpi/support/clock.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/event_ring.hpp"

namespace mpid::transport::verbs {

// The queue pair of a process that has finalised is gone, which we may notice before its goodbye.
constexpr std::int64_t goodbye_delay_ns = 1000 * millisecond_ns;

// It travels as a FrameHeader.
struct Connection::Marker {
  Endpoint endpoint;
  FrameKind kind = FrameKind::handshake;
  std::uint8_t of_tcp = 0;  // the stream writes this byte of every header
  Step step{};
  PathKind path_kind;
};

Connection::Connection(Shared& shared, ProcessIndex process, Channel& tcp)
    : Channel(vitals->bytes_by(TransportKind::tcp)),
      shared_(shared),
      process_(process),
      tcp_(tcp),
      is_foreign_(shared.directory.is_foreign(process)) {
  if (!may_use_tcp()) bytes_sent = &vitals->bytes_by(TransportKind::verbs);
}

// TCP knows what to do with a frame for a process that has gone.
bool Connection::write(OutgoingFrame& frame) {
  if (is_within_tcp_frame_ || has_left()) return write_on_tcp(frame);
  if (stage_ == Stage::silent) {
    stage_ = Stage::asked;
    say(Step::wanted);
  }
  if (!flush_markers()) return false;
  if (sends_on_verbs_) return write_on_verbs(frame);
  return may_use_tcp() && write_on_tcp(frame);
}

bool Connection::try_write(const FrameHeader& header, const Buffer& payload) {
  return sends_on_verbs_ && payload.bytes <= piece_bytes && is_ready() && !has_left() &&
         pair_->send(&header, {&payload, 0, static_cast<std::uint32_t>(payload.bytes)});
}

bool Connection::write_on_tcp(OutgoingFrame& frame) {
  is_within_tcp_frame_ = !tcp_.write(frame);
  flush_markers();
  return !is_within_tcp_frame_;
}

bool Connection::write_on_verbs(OutgoingFrame& frame) {
  if (stage_ == Stage::failed) return true;  // it has finalised, or the failure has been reported
  const std::uint64_t bytes = frame.header.payload_bytes();
  do {
    const Piece piece{&frame.data, frame.offset + frame.written,
                      static_cast<std::uint32_t>(std::min<std::uint64_t>(piece_bytes, bytes - frame.written))};
    if (!pair_->send(frame.written == 0 ? &frame.header : nullptr, piece)) return false;
    frame.written += piece.bytes;
  } while (frame.written < bytes);
  return true;
}

void Connection::on_received(std::span<const std::byte> bytes) {
  if (receives_on_verbs_ && has_peers_probe_) return deliver(bytes);
  if (std::exchange(has_peers_probe_, true)) {
    early_.emplace_back(bytes.begin(), bytes.end());
  } else {
    become_busy();
  }
}

void Connection::deliver(std::span<const std::byte> bytes) {
  has_peers_farewell_ |= bytes.empty();
  if (bytes.empty()) return;
  FrameSink& sink = shared_.sink_of(process_);
  if (sink.left() == 0) {
    FrameHeader header;
    std::memcpy(&header, bytes.data(), sizeof header);
    bytes = bytes.subspan(sizeof header);
    sink.begin(header);
  }
  if (!bytes.empty()) sink.absorb(bytes);
}

void Connection::say(Step step) {
  static_assert(offsetof(Marker, kind) == offsetof(FrameHeader, kind));
  const Marker marker = step == Step::endpoint
                            ? Marker{.endpoint = pair_->endpoint(), .step = step, .path_kind = pair_->path_kind()}
                            : Marker{.step = step};
  markers_.push_back({std::bit_cast<FrameHeader>(marker)});
  if (!flush_markers()) become_busy();
}

// Returns whether none is left.
bool Connection::flush_markers() {
  while (!markers_.empty() && !is_within_tcp_frame_ && tcp_.write(markers_.front())) {
    sends_on_verbs_ = std::bit_cast<Marker>(markers_.front().header).step == Step::switched;
    markers_.pop_front();
  }
  return markers_.empty();
}

void Connection::on_marker(const FrameHeader& header) {
  const auto marker = std::bit_cast<Marker>(header);
  if (marker.step == Step::switched) {
    receives_on_verbs_ = true;
    ++shared_.receiving_on_verbs;
    for (const std::vector<std::byte>& bytes : std::exchange(early_, {})) deliver(bytes);
    return;
  }
  if (stage_ < Stage::created) create_queue_pair();
  if (marker.step == Step::endpoint && stage_ == Stage::created) connect(marker);
  if (marker.step == Step::connected && stage_ == Stage::connected) {
    stage_ = Stage::probe_due;
    become_busy();
  }
}

void Connection::create_queue_pair() {
  pair_ = std::make_unique<QueuePair>(shared_.device, *this);
  if (const Result<void> created = pair_->create(shared_.launcher.welcome.verbs.mtu_bytes); !created) {
    return give_up(explain_refusal(created.error()));
  }
  copies_ = std::make_unique<Copies>(shared_.device, *pair_);
  shared_.by_queue_pair[pair_->endpoint().number] = this;
  stage_ = Stage::created;
  say(Step::endpoint);
}

void Connection::connect(const Marker& marker) {
  const Result<void> connected =
      pair_->connect(marker.endpoint, marker.path_kind, shared_.launcher.welcome.link_timeout_ms);
  if (!connected) return on_failure(connected.error().message());
  stage_ = Stage::connected;
  say(Step::connected);
}

void Connection::on_failure(const std::string& why) {
  give_up({why,
           "check the fabric with ibv_rc_pingpong, or choose another path with the settings verbs_devices, "
           "verbs_gid_index and verbs_mtu"});
}

void Connection::give_up(const RdmaProblem& problem) {
  const Stage stage = std::exchange(stage_, Stage::failed);
  bootstrap::Launcher& launcher = shared_.launcher;
  if (stage == Stage::failed || launcher.released) return;
  event_ring.record("gives up RDMA for rank {}", process_);
  cause_ = fmt::format("RDMA over {}: {}", shared_.device.port.name(), problem.what);
  if (stage == Stage::ready && is_foreign_) {
    verdict_ns_ = monotonic_ns() + goodbye_delay_ns;
    return become_busy();
  }
  if (stage == Stage::ready || !may_use_tcp()) return report_failure();
  if (!has_left()) launcher.warn({fmt::format("uses TCP to rank {}: {}; {}", id().rank, cause_, problem.cure)});
}

void Connection::report_failure() const {
  bootstrap::Launcher& launcher = shared_.launcher;
  const wire::LinkFailed failure{id().world, static_cast<std::uint32_t>(id().rank), cause_};
  launcher.outlives_losses() ? launcher.report_lost_link(failure) : launcher.end_job(failure);
}

bool Connection::say_farewell() {
  if (!is_foreign_ || has_left()) return true;
  is_parting_ = true;
  if (stage_ != Stage::ready) return !verdict_ns_;
  if (farewell_work_ == 0 && sends_on_verbs_ && pair_->send_empty()) farewell_work_ = pair_->posted();
  return farewell_work_ != 0 && pair_->retired() >= farewell_work_;
}

bool Connection::has_unread() const {
  return is_foreign_ && receives_on_verbs_ && !has_peers_farewell_ && shared_.directory.is_held(process_);
}

void Connection::close() {
  stage_ = Stage::failed;
  if (pair_) pair_->close();
  if (copies_) copies_->fail_all();
  markers_.clear();
  verdict_ns_.reset();
  if (!std::exchange(receives_on_verbs_, true)) ++shared_.receiving_on_verbs;  // nothing more comes over TCP
  has_peers_farewell_ = true;
  std::erase(shared_.busy, this);
  std::erase_if(shared_.by_queue_pair, [&](const auto& entry) { return entry.second == this; });
}

bool Connection::advance() {
  const Stage before = stage_;
  if (verdict_ns_ && (has_left() || !shared_.directory.is_held(process_))) verdict_ns_.reset();
  if (verdict_ns_ && monotonic_ns() > *verdict_ns_) {
    verdict_ns_.reset();
    report_failure();
  }
  if (stage_ == Stage::probe_due && pair_->send_probe() && stage_ != Stage::failed) stage_ = Stage::probing;
  if (stage_ == Stage::probing && pair_->retired() > 0) stage_ = Stage::probed;
  if (stage_ == Stage::probed && has_peers_probe_ && !is_parting_) {
    stage_ = Stage::ready;
    event_ring.record("switches to RDMA for rank {}", process_);
    bytes_sent = &vitals->bytes_by(TransportKind::verbs);
    say(Step::switched);
  }
  const bool flushed = !markers_.empty() && flush_markers();
  return (is_ready() && copies_->advance()) || flushed || stage_ != before;
}

void Connection::become_busy() {
  if (!std::exchange(is_busy_, true)) shared_.busy.push_back(this);
}

bool Connection::leave_busy_if_done() {
  is_busy_ = stage_ == Stage::probe_due || stage_ == Stage::probing || !markers_.empty() || has_copies() || verdict_ns_;
  return !is_busy_;
}

void Connection::copy(Copies::Direction direction, const Buffer& local, RemoteAddress remote, RemoteMemory::Done done) {
  if (stage_ == Stage::failed) return done(false);
  MPID_ASSERT(is_ready() && local.bytes > 0);
  copies_->start(direction, local, remote, std::move(done));
  become_busy();
}

}  // namespace mpid::transport::verbs

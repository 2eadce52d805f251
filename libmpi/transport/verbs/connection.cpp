#include "libmpi/transport/verbs/connection.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "libmpi/support/clock.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/event_ring.hpp"
#include "mpid/base/text.hpp"

namespace mpid::transport::verbs {

// The queue pair of a process that has finalised is gone, which we may notice before its goodbye.
constexpr std::int64_t goodbye_delay_ns = 1000 * millisecond_ns;

// It travels as a FrameHeader.
struct Connection::Marker {
  Endpoint endpoint;
  FrameKind kind = FrameKind::handshake;
  std::uint8_t of_tcp = 0;  // the stream writes this byte of every header
  Step step : 3 {};
  bool is_infiniband : 1 = false;
  bool needs_global_route : 1 = false;
  std::uint8_t unused : 3 = 0;
  Rail rail : 2 = 0;  // the lane's
  Rail home : 2 = 0;  // these two are the sender's
  std::uint8_t rails : 4 = 0;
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
  if (tcp_.is_within_frame() || has_left()) return write_on_tcp(frame);
  if (stage_ == Stage::silent) {
    stage_ = Stage::asked;
    say(Step::wanted);
  }
  const bool is_flushed = flush_markers();
  if (sends_on_verbs_) return write_on_verbs(frame);
  return is_flushed && may_use_tcp() && write_on_tcp(frame);
}

bool Connection::try_write(const FrameHeader& header, const Buffer& payload) {
  return sends_on_verbs_ && payload.bytes <= piece_bytes && is_ready() && !has_left() &&
         main_->pair.send(&header, {&payload, 0, static_cast<std::uint32_t>(payload.bytes)});
}

bool Connection::write_on_tcp(OutgoingFrame& frame) {
  const bool is_written = tcp_.write(frame);
  flush_markers();
  return is_written;
}

bool Connection::write_on_verbs(OutgoingFrame& frame) {
  if (stage_ == Stage::failed) return true;  // it has finalised, or the failure has been reported
  const std::uint64_t bytes = frame.header.payload_bytes();
  do {
    const Piece piece{&frame.data, frame.offset + frame.written,
                      static_cast<std::uint32_t>(std::min<std::uint64_t>(piece_bytes, bytes - frame.written))};
    if (!main_->pair.send(frame.written == 0 ? &frame.header : nullptr, piece)) return false;
    frame.written += piece.bytes;
  } while (frame.written < bytes);
  return true;
}

void Connection::on_received(Lane& lane, std::span<const std::byte> bytes) {
  if (receives_on_verbs_ && lane.has_peers_probe) return deliver(bytes);
  if (std::exchange(lane.has_peers_probe, true)) {
    early_.emplace_back(bytes.begin(), bytes.end());
  } else {
    become_busy();
  }
}

[[gnu::flatten]] void Connection::deliver(std::span<const std::byte> bytes) {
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

void Connection::say(Step step, Rail rail) {
  static_assert(offsetof(Marker, kind) == offsetof(FrameHeader, kind) && max_rails <= 4);
  Marker marker{.step = step, .rail = rail, .home = shared_.home, .rails = static_cast<Rail>(shared_.devices.size())};
  if (step == Step::endpoint) {
    const QueuePair& pair = lanes_[rail]->pair;
    marker.endpoint = pair.endpoint();
    marker.is_infiniband = pair.path_kind().is_infiniband;
    marker.needs_global_route = pair.path_kind().needs_global_route;
  }
  tcp_.say(std::bit_cast<FrameHeader>(marker));
  if (!flush_markers()) become_busy();
}

// Returns whether none is left.
bool Connection::flush_markers() {
  const bool is_flushed = tcp_.flush();
  sends_on_verbs_ |= is_flushed && main_ != nullptr;
  return is_flushed;
}

void Connection::on_marker(const FrameHeader& header) {
  const auto marker = std::bit_cast<Marker>(header);
  if (marker.step == Step::switched) {
    receives_on_verbs_ = true;
    ++shared_.receiving_on_verbs;
    for (const std::vector<std::byte>& bytes : std::exchange(early_, {})) deliver(bytes);
    return;
  }
  if (stage_ == Stage::failed) return;
  if (stage_ == Stage::silent) stage_ = Stage::asked;
  rails_ = std::min(static_cast<Rail>(shared_.devices.size()), Rail{marker.rails});
  peers_home_ = marker.home;
  if (marker.step == Step::wanted) {
    const bool is_higher = id() > shared_.directory.id_of(shared_.launcher.welcome.rank);
    return open_lane((is_higher ? peers_home_ : shared_.home) % rails_);
  }

  std::unique_ptr<Lane>& lane = lanes_[marker.rail];
  if (marker.step == Step::failed) {
    if (!lane) lane = std::make_unique<Lane>(*this, *shared_.devices[marker.rail]);
    if (lane->stage == Lane::Stage::ready) return;  // its next work will fail
    lane->stage = Lane::Stage::failed;
    return go_on_with_other_lanes();
  }
  open_lane(marker.rail);
  if (marker.step == Step::endpoint && lane->stage == Lane::Stage::created) connect(*lane, marker);
  if (marker.step == Step::connected && lane->stage == Lane::Stage::connected) {
    lane->stage = Lane::Stage::probe_due;
    become_busy();
  }
}

void Connection::open_lane(Rail rail) {
  if (lanes_[rail]) return;
  Lane& lane = *(lanes_[rail] = std::make_unique<Lane>(*this, *shared_.devices[rail]));
  if (const Result<void> created = lane.pair.create(shared_.launcher.welcome.verbs.mtu_bytes); !created) {
    return give_up(lane, explain_refusal(created.error()));
  }
  shared_.by_queue_pair[rail][lane.pair.endpoint().number] = &lane;
  say(Step::endpoint, rail);
}

void Connection::open_all_lanes() {
  for (Rail rail = 0; rail < rails_; ++rail) open_lane(rail);
}

void Connection::connect(Lane& lane, const Marker& marker) {
  const Result<void> connected = lane.pair.connect(marker.endpoint, {marker.is_infiniband, marker.needs_global_route},
                                                   shared_.launcher.welcome.link_timeout_ms);
  if (!connected) return lane.on_failure(connected.error().message());
  lane.stage = Lane::Stage::connected;
  say(Step::connected, marker.rail);
}

void Connection::switch_to(Lane& lane) {
  main_ = &lane;
  stage_ = Stage::ready;
  event_ring.record("switches to RDMA for rank {}", process_);
  bytes_sent = &vitals->bytes_by(TransportKind::verbs);
  say(Step::switched);
  warn("uses fewer ports");
}

void Connection::give_up(Lane& lane, const RdmaProblem& problem) {
  const Lane::Stage stage = std::exchange(lane.stage, Lane::Stage::failed);
  if (stage == Lane::Stage::failed || stage_ == Stage::failed) return;
  problem_ = problem;
  if (stage == Lane::Stage::ready && is_ready()) return fail();
  if (!shared_.launcher.released && !has_left()) say(Step::failed, lane.device.rail);
  is_ready() ? warn("uses fewer ports") : go_on_with_other_lanes();
}

void Connection::go_on_with_other_lanes() {
  if (is_ready()) return;
  if (shared_.launcher.released || has_left()) return fail();
  open_all_lanes();
  const auto has_failed = [](const std::unique_ptr<Lane>& lane) { return has_stage(lane, Lane::Stage::failed); };
  if (std::ranges::count_if(lanes_, has_failed) == rails_) fail();
}

// If all lanes have failed at the other end, it is that one which says why.
void Connection::fail() {
  const Stage stage = std::exchange(stage_, Stage::failed);
  if (stage == Stage::failed || shared_.launcher.released || problem_.what.empty()) return;
  event_ring.record("gives up RDMA for rank {}", process_);
  if (stage == Stage::ready && is_foreign_) {
    verdict_ns_ = monotonic_ns() + goodbye_delay_ns;
    return become_busy();
  }
  stage == Stage::ready || !may_use_tcp() ? report_failure() : warn("uses TCP");
}

std::string Connection::describe_failure() const {
  std::vector<std::string> ports;
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    if (has_stage(lane, Lane::Stage::failed)) ports.push_back(lane->device.port.name());
  }
  return fmt::format("RDMA over {}: {}", join(ports, ", "), problem_.what);
}

void Connection::report_failure() const {
  bootstrap::Launcher& launcher = shared_.launcher;
  const wire::LinkFailed failure{id().world, static_cast<std::uint32_t>(id().rank), describe_failure()};
  launcher.outlives_losses() ? launcher.report_lost_link(failure) : launcher.end_job(failure);
}

// Only if there has been a problem.
void Connection::warn(std::string_view consequence) const {
  if (problem_.what.empty() || shared_.launcher.released || has_left()) return;
  shared_.launcher.warn(
      {fmt::format("{} to rank {}: {}; {}", consequence, id().rank, describe_failure(), problem_.cure)});
}

bool Connection::say_farewell() {
  if (!is_foreign_ || has_left()) return true;
  is_parting_ = true;
  if (stage_ != Stage::ready) return !verdict_ns_;
  QueuePair& pair = main_->pair;
  if (farewell_work_ == 0 && sends_on_verbs_ && pair.send_empty()) farewell_work_ = pair.posted();
  return farewell_work_ != 0 && pair.retired() >= farewell_work_;
}

bool Connection::has_unread() const {
  return is_foreign_ && receives_on_verbs_ && !has_peers_farewell_ && shared_.directory.is_held(process_);
}

void Connection::close() {
  stage_ = Stage::failed;
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    if (!lane) continue;
    lane->pair.close();
    std::erase_if(shared_.by_queue_pair[lane->device.rail],
                  [&](const auto& entry) { return entry.second == lane.get(); });
  }
  copies_.fail_all();
  tcp_.drop_markers();
  verdict_ns_.reset();
  if (!std::exchange(receives_on_verbs_, true)) ++shared_.receiving_on_verbs;  // nothing more comes over TCP
  has_peers_farewell_ = true;
  shared_.busy.remove(*this);
}

bool Connection::advance() {
  if (verdict_ns_ && (has_left() || !shared_.directory.is_held(process_))) verdict_ns_.reset();
  if (verdict_ns_ && monotonic_ns() > *verdict_ns_) {
    verdict_ns_.reset();
    report_failure();
  }
  bool moved = false;
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    if (!lane || stage_ == Stage::failed || !lane->advance_probe()) continue;
    moved = true;
    if (lane->stage == Lane::Stage::ready && stage_ == Stage::asked && !is_parting_) switch_to(*lane);
  }
  const bool flushed = tcp_.has_markers() && flush_markers();
  return (is_ready() && copies_.advance()) || flushed || moved;
}

bool Connection::has_work() const {
  const auto is_probing = [](const std::unique_ptr<Lane>& lane) { return lane && lane->is_probing(); };
  return !copies_.empty() || tcp_.has_markers() || verdict_ns_ ||
         (stage_ != Stage::failed && std::ranges::any_of(lanes_, is_probing));
}

bool Connection::prepare_atomics() {
  if (peers_home_ >= rails_) return false;
  open_lane(peers_home_);
  return lanes_[peers_home_]->stage == Lane::Stage::ready;
}

void Connection::copy(Copies::Order order) {
  if (stage_ == Stage::failed) return order.done(false);
  MPID_ASSERT(is_ready() && order.local.bytes > 0);
  if (order.kind == Copies::Kind::read && Copies::is_worth_registering(order.local)) open_all_lanes();
  const Rail rail = order.kind == Copies::Kind::atomic ? peers_home_ : main_->device.rail;
  copies_.start(std::move(order), rail);
  become_busy();
}

}  // namespace mpid::transport::verbs

#include "mpid/supervisor/common/job_link.hpp"

#include <algorithm>
#include <utility>

#include "mpid/base/quantity.hpp"
#include "mpid/event/tls.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {

using namespace std::chrono_literals;

std::chrono::milliseconds node_timeout_of(const protocol::Assignment& assignment) {
  return std::chrono::milliseconds{assignment.node_timeout_ms()};
}

std::chrono::milliseconds heartbeat_period(std::chrono::milliseconds node_timeout) {
  return std::clamp<std::chrono::milliseconds>(node_timeout / 6, 10ms, 1s);
}

std::unique_ptr<Connection> dial_lead(Loop& loop, const protocol::Assignment& assignment,
                                      protocol::LinkHello::Purpose purpose) {
  const Endpoint lead{assignment.lead_address(), static_cast<std::uint16_t>(assignment.lead_port())};
  std::unique_ptr<Connection> connection =
      TlsConnection::dial(loop, lead, assignment.job_key(), node_timeout_of(assignment));
  protocol::LinkHello hello;
  hello.set_version(protocol::version);
  hello.set_purpose(purpose);
  hello.set_node(assignment.node());
  hello.set_nodes_behind(static_cast<std::uint32_t>(assignment.behind().nodes_size()));
  *hello.mutable_follow() = assignment.follow();
  connection->send(hello.SerializeAsString());
  return connection;
}

SilenceAlarm::SilenceAlarm(Loop& loop, std::chrono::milliseconds node_timeout)
    : timer_(loop), node_timeout_(node_timeout) {}

void SilenceAlarm::start(Callback on_tick, std::function<void(const Error&)> on_silence) {
  on_tick_ = std::move(on_tick);
  on_silence_ = std::move(on_silence);
  timer_.start(heartbeat_period(node_timeout_), [this] { tick(); });
}

void SilenceAlarm::tick() {
  if (silence_ >= node_timeout_) {
    std::exchange(on_silence_, nullptr)(make_error("nothing was heard from it for {}", format_duration(node_timeout_)));
    return;
  }
  silence_ += heartbeat_period(node_timeout_);
  timer_.start(heartbeat_period(node_timeout_), [this] { tick(); });
  if (on_tick_) on_tick_();
}

void StallWatch::start() {
  last_look_ = Clock::now();
  timer_.start(heartbeat_period(node_timeout_), [this] {
    (void)recent_stall();
    start();
  });
}

std::optional<std::chrono::milliseconds> StallWatch::recent_stall() {
  if (!last_look_) return std::nullopt;
  const Clock::time_point now = Clock::now();
  if (const auto gap = now - *std::exchange(last_look_, now); gap > node_timeout_ * 5 / 6) {
    stall_ = std::chrono::ceil<std::chrono::seconds>(gap);
    stall_end_ = now;
  }
  return now - stall_end_ < 2 * node_timeout_ ? stall_ : std::nullopt;
}

// The control link reports a node that is lost altogether, so the stream link waits a little longer. The stream link is
// watched only from its first heartbeat, since a supervisor of version 0.1.0 sends none on it.
JobLink::JobLink(Loop& loop, std::unique_ptr<Connection> connection, protocol::LinkHello::Purpose purpose,
                 std::chrono::milliseconds node_timeout, Handlers handlers)
    : connection_(std::move(connection)),
      carries_streams_(purpose == protocol::LinkHello::STREAMS),
      alarm_(loop, node_timeout + (carries_streams_ ? 3 * heartbeat_period(node_timeout) : 0ms)),
      on_silence_(std::move(handlers.on_silence)),
      peer_beats_(!carries_streams_) {
  handlers.connection.on_frame = [this, deliver = std::move(handlers.connection.on_frame)](std::string frame) {
    note_life();
    peer_beats_ |= frame.empty();
    if (!frame.empty()) deliver(std::move(frame));
  };
  connection_->start(std::move(handlers.connection), protocol::max_job_frame_bytes);
  if (carries_streams_) send({});
  watch();
}

void JobLink::pause_reading(bool paused) {
  paused_ = paused;
  note_life();
  connection_->pause_reading(paused);
}

void JobLink::watch() {
  note_life();
  alarm_.start([this] { beat(); },
               [this](const Error& why) {
                 watch();  // an owner that keeps the link still needs our heartbeats
                 const auto on_silence = on_silence_;
                 on_silence(!carries_streams_ ? why
                                              : Error{"the link for the job's input and output is stuck, though short "
                                                      "messages pass on the other; check the MTU and firewalls"});
               });
}

// Part of a frame counts as a sign of life, since a long frame can be slow on a slow network.
void JobLink::beat() {
  if (paused_ || !peer_beats_ || connection_->received_bytes() != received_bytes_) note_life();
  if (connection_->queued_bytes() == 0) send({});
}

void JobLink::note_life() {
  received_bytes_ = connection_->received_bytes();
  alarm_.heard();
}

}  // namespace mpid

#include "mpid/supervisor/relay/relay.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_queued_bytes = 1 << 20;

}  // namespace

Relay::Relay(Loop& loop, const protocol::Assignment& assignment, Fd client)
    : loop_(loop),
      assignment_(assignment),
      client_(UnixConnection::adopt(loop, std::move(client))),
      lead_(dial_lead(loop, assignment, protocol::LinkHello::FOLLOW)),
      alarm_(loop, node_timeout_of(assignment)) {
  client_->start({.on_frame =
                      [this](std::string frame) {
                        if (lead_ && !std::exchange(asked_, true)) lead_->send(std::move(frame));
                      },
                  .on_closed = [this](const Error&) { loop_.stop(); },
                  .on_drained = [this] { client_drained(); }},
                 protocol::max_job_frame_bytes);
  lead_->start(
      {.on_frame = std::bind_front(&Relay::pass_on, this), .on_closed = std::bind_front(&Relay::lose_lead, this)},
      protocol::max_job_frame_bytes);
  alarm_.start(
      [this] {
        if (paused_) alarm_.heard();
      },
      std::bind_front(&Relay::lose_lead, this));
}

void Relay::cancel(const Cause& /*cause*/) { loop_.stop(); }

void Relay::pass_on(std::string frame) {
  alarm_.heard();
  if (frame.empty()) return;
  protocol::ToClient message;
  const bool is_last = message.ParseFromString(frame) && message.has_result();
  client_->send(std::move(frame));
  if (is_last) {
    alarm_.stop();
    lead_.reset();
  } else if (client_->queued_bytes() > max_queued_bytes) {
    paused_ = true;
    lead_->pause_reading(true);
  }
}

// The client then asks mpid, which knows the result if the job has just ended.
void Relay::lose_lead(const Error& why) {
  protocol::ToClient message;
  message.set_lost(fmt::format("lost the job's lead on node {}: {}", assignment_.lead_node(), why.message()));
  client_->send(message.SerializeAsString());
  alarm_.stop();
  lead_.reset();
}

void Relay::client_drained() {
  if (!lead_) {
    loop_.stop();
  } else if (std::exchange(paused_, false)) {
    lead_->pause_reading(false);
  }
}

}  // namespace mpid

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "mpid/event/connection.hpp"
#include "mpid/protocol/link.pb.h"

namespace mpid {

std::chrono::milliseconds node_timeout_of(const protocol::Assignment& assignment);
std::chrono::milliseconds heartbeat_period(std::chrono::milliseconds node_timeout);

// Connects a member or relay to its lead, or to the member that it goes through, and sends the LinkHello.
std::unique_ptr<Connection> dial_lead(Loop& loop, const protocol::Assignment& assignment,
                                      protocol::LinkHello::Purpose purpose);

// Detects that a peer has been silent for node_timeout. It counts its own ticks, not clock time, so a stall of this
// process does not count as the peer's silence. The socket is read between any two ticks.
class SilenceAlarm {
 public:
  SilenceAlarm(Loop& loop, std::chrono::milliseconds node_timeout);

  void start(Callback on_tick, std::function<void(const Error&)> on_silence);
  void stop() { timer_.cancel(); }
  void heard() { silence_ = {}; }

 private:
  void tick();

  Timer timer_;
  std::chrono::milliseconds node_timeout_;
  std::chrono::milliseconds silence_{};
  Callback on_tick_;
  std::function<void(const Error&)> on_silence_;
};

// Detects that this process was stalled for so long that its peers may have declared it lost.
class StallWatch {
 public:
  StallWatch(Loop& loop, std::chrono::milliseconds node_timeout) : timer_(loop), node_timeout_(node_timeout) {}

  void start();
  std::optional<std::chrono::milliseconds> recent_stall();

 private:
  using Clock = std::chrono::steady_clock;

  Timer timer_;
  std::chrono::milliseconds node_timeout_;
  std::optional<Clock::time_point> last_look_;
  std::optional<std::chrono::milliseconds> stall_;
  Clock::time_point stall_end_;
};

// One of the two connections between two supervisors, with heartbeats both ways.
class JobLink {
 public:
  struct Handlers {
    Connection::Handlers connection;  // heartbeats are not passed on
    std::function<void(const Error&)> on_silence;
  };

  JobLink(Loop& loop, std::unique_ptr<Connection> connection, protocol::LinkHello::Purpose purpose,
          std::chrono::milliseconds node_timeout, Handlers handlers);

  void send(std::string frame) { connection_->send(std::move(frame)); }
  std::size_t queued_bytes() const { return connection_->queued_bytes(); }
  void pause_reading(bool paused);  // silence does not count meanwhile, so a slow reader never looks like a dead link

 private:
  void watch();
  void beat();
  void note_life();

  std::unique_ptr<Connection> connection_;
  bool carries_streams_;
  SilenceAlarm alarm_;
  std::function<void(const Error&)> on_silence_;
  std::size_t received_bytes_ = 0;
  bool peer_beats_;
  bool paused_ = false;
};

}  // namespace mpid

// An ordered stream of frames between two runtime processes, over a unix socket or TLS.
//
// A frame is a 4-byte little-endian size and that many bytes. Handlers follow the rules of loop.hpp. A connection
// never reads past the frame that it delivers from a unix socket, so the socket can be handed on between frames.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

class Connection {
 public:
  struct Handlers {
    std::function<void(std::string frame)> on_frame;
    std::function<void(const Error& why)> on_closed;  // once: end of file, an error, or a frame past the limit
    Callback on_drained;                              // optional: everything sent so far has been written
  };

  virtual ~Connection() = default;  // closes at once; wait for on_drained to lose nothing

  // Starts reading. A later call replaces the handlers and the limit.
  virtual void start(Handlers handlers, std::size_t max_frame_bytes) = 0;
  virtual void send(std::string frame) = 0;  // never blocks
  virtual std::size_t queued_bytes() const = 0;
  virtual std::size_t received_bytes() const = 0;  // so far, also of a frame that is not yet whole
  virtual void pause_reading(bool paused) = 0;
};

class UnixConnection : public Connection {
 public:
  static std::unique_ptr<UnixConnection> adopt(Loop& loop, Fd socket);

  virtual void send_with(std::string frame, std::vector<Fd> descriptors) = 0;
  virtual std::vector<Fd> take_descriptors() = 0;  // those that came with the frame being delivered
  virtual Fd release() = 0;                        // gives up the socket; nothing may be queued
};

}  // namespace mpid

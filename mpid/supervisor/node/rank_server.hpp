#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "mpid/base/wire_codec.hpp"
#include "mpid/event/connection.hpp"
#include "mpid/supervisor/node/context/local_world.hpp"

namespace mpid {

// One process's connection on the rank wire.
class RankConnection {
 public:
  struct Handlers {
    std::function<void(wire::Kind kind, std::string_view fields)> on_message;
    Callback on_drained;
    Callback on_closed;
  };

  RankConnection(std::unique_ptr<UnixConnection> connection, int socket, pid_t pid)
      : connection_(std::move(connection)), socket_(socket), pid_(pid) {}

  template <class Message>
  void send(Message message, std::vector<Fd> descriptors = {}) {
    send_frame({Message::kind, wire::encode_fields(std::move(message))}, std::move(descriptors));
  }
  void send_frame(const wire::Frame& frame, std::vector<Fd> descriptors = {}) {
    connection_->send_with(static_cast<char>(frame.kind) + frame.fields, std::move(descriptors));
  }
  void hang_up() const;  // the process exits, and on_closed follows
  Callback hang_up_later() const {
    return lifetime_.guard([this] { hang_up(); });
  }
  bool backed_up() const { return connection_->queued_bytes() > 0; }
  pid_t pid() const { return pid_; }

  Handlers handlers;  // set by the WorldService that accepts the Hello, and cleared when the rank leaves it

 private:
  friend class RankServer;

  std::unique_ptr<UnixConnection> connection_;
  int socket_;
  pid_t pid_;
  Lifetime lifetime_;
};

// Listens for MPI processes. It keeps each connection open until the process closes it, since a rank that loses its
// connection exits.
class RankServer {
 public:
  struct Handlers {
    std::function<void(RankConnection&, const wire::Hello&)> on_hello;
    std::function<void(RankConnection&, const wire::Crash&)> on_crash;
    std::function<void(const Error&)> on_failed;
  };

  static Result<std::unique_ptr<RankServer>> open(Loop& loop, Handlers handlers);
  RankServer(Loop& loop, Fd listener, std::string name, Handlers handlers);

  const std::string& name() const { return name_; }
  void hold(bool held);  // meanwhile ranks wait in MPI_Init

 private:
  void accept_all();
  void serve(Fd socket);
  void receive(RankConnection& connection, std::string_view frame) const;

  Loop& loop_;
  Fd listener_;
  Watch watch_;
  std::string name_;
  Handlers handlers_;
  bool held_ = false;
  bool is_awaited_ = false;                    // by a rank, while it is held
  std::map<int, RankConnection> connections_;  // by descriptor
};

}  // namespace mpid

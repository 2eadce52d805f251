// One connection to the daemon's unix socket, from its request to its answer. daemon.proto has the messages.
#pragma once

#include <memory>

#include "mpid/daemon/work.hpp"
#include "mpid/event/connection.hpp"
#include "mpid/protocol/mesh.pb.h"

namespace mpid {

class Client {
 public:
  static constexpr std::size_t max_request_bytes = std::size_t{8} << 20;
  static constexpr std::chrono::seconds timeout{30};  // to send the request, and to read the answer

  using Serve = std::function<void(Client&, const protocol::Request&)>;

  // `on_finished` comes from the loop, and may destroy the client.
  Client(Loop& loop, Fd socket, protocol::Account account, Serve serve, Callback on_finished);

  const protocol::Account& account() const { return account_; }  // without its name
  pid_t pid() const { return pid_; }

  // Keeps the next step of the request going, until it is answered or the client leaves.
  void await(Work step) { step_ = std::move(step); }

  // One of these ends the request.
  void reply(const protocol::Reply& reply);
  void refuse(const Error& why);
  // Returns the socket, which speaks job.proto from here on.
  Fd accept(const std::string& job, bool caller_starts_lead = false);

 private:
  void receive(const std::string& frame);
  void show_signs_of_life();
  void finish();

  Loop& loop_;
  pid_t pid_;
  std::unique_ptr<UnixConnection> connection_;
  protocol::Account account_;
  Serve serve_;
  Callback on_finished_;
  bool answered_ = false;
  Timer timer_;
  Work step_;
};

}  // namespace mpid

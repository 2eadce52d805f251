// Frames over TCP, with a link (link.hpp) to each process that we talk to.
//
// A process that finalises says `goodbye` to those of other worlds. Any other end of a connection that was not
// announced, and a silence of link_timeout, is reported to the launcher, which ends the job. dialler.hpp tells silence
// from a rank that is busy.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "libmpi/bootstrap/launcher.hpp"
#include "libmpi/transport/directory.hpp"
#include "libmpi/transport/network.hpp"
#include "libmpi/transport/socket_set.hpp"
#include "libmpi/transport/tcp/listener.hpp"
#include "libmpi/transport/tcp/stream.hpp"

namespace mpid::transport {

class TcpNetwork final : public Network {
 public:
  TcpNetwork(bootstrap::Launcher& launcher, Directory& directory, SocketSet& sockets, SinkOf sink_of);
  ~TcpNetwork() override;

  Result<void> listen();
  const EndpointAddress& own_endpoint() const { return endpoint_; }

  void set_endpoint(ProcessIndex process, const EndpointAddress& endpoint);

  bool reaches(ProcessIndex /*process*/) const override { return true; }
  Channel& connect(ProcessIndex process) override;
  // Reads from the connection that last had traffic: a system call less than asking the socket set first.
  bool poll() override { return likeliest_ != nullptr && likeliest_->read(); }
  bool poll_all() override;
  void tick(std::int64_t now_ns) override;

  // A fabric sets up its connections through ours, and so do the bridges to other worlds.
  std::function<void(ProcessIndex process, const FrameHeader& marker)> on_handshake;
  std::function<void(ProcessIndex process, const FrameHeader& marker)> on_bridging;
  bool has_our_address(ProcessIndex process);

  // Frees the channel of each process of another world that has gone, is not held, and that `release` lets go of.
  void forget_departed(FunctionRef<bool(ProcessIndex)> release);
  void note_all_asleep(std::int64_t now_ns) { all_asleep_ns_ = now_ns; }

  // From now on the ranks of our world may close their connections.
  void expect_world_to_leave() { world_may_leave_ = true; }
  // Returns whether all processes of other worlds have our goodbye, and all that we sent before it.
  bool say_goodbye(bool to_own_world_too);
  bool has_left(ProcessIndex process);
  bool is_lost(ProcessIndex process);
  void lose(ProcessIndex process) override;

 private:
  class Link;

  void forget_closed();  // between polls
  Link& link(ProcessIndex process);
  [[noreturn]] void fail(const Error& why);

  bootstrap::Launcher& launcher_;
  Directory& directory_;
  SocketSet& sockets_;
  SinkOf sink_of_;
  EndpointAddress endpoint_;
  std::optional<Listener> listener_;
  std::unordered_map<ProcessIndex, std::unique_ptr<Link>> links_;
  std::vector<std::unique_ptr<Stream>> closed_;
  Stream* likeliest_ = nullptr;
  std::optional<std::int64_t> all_asleep_ns_;
  bool world_may_leave_ = false;
};

}  // namespace mpid::transport

// Frames over InfiniBand or RoCE: one reliable queue pair to each process that we talk to, all on one receive queue.
// connection.hpp has the protocol.
#pragma once

#include <memory>
#include <span>

#include "libmpi/bootstrap/launcher.hpp"
#include "libmpi/transport/channel.hpp"
#include "libmpi/transport/socket_set.hpp"
#include "libmpi/transport/verbs/registration.hpp"
#include "mpid/base/rdma_ports.hpp"

namespace mpid::transport {

// An interface, so that only this folder includes libibverbs' header.
class VerbsTransport {
 public:
  // Neither is set on a machine without a device.
  struct Opening {
    std::unique_ptr<VerbsTransport> transport;
    std::optional<RdmaProblem> problem;
  };

  static RdmaChoice choose_port(const wire::Welcome& welcome);
  static Opening open(bootstrap::Launcher& launcher, bool may_use_tcp);
  virtual ~VerbsTransport() = default;

  virtual Result<void> wake_through(SocketSet& sockets) = 0;

  virtual Channel& open_channel(ProcessIndex process, Channel& tcp, Inflow& inflow) = 0;  // once for each process
  virtual void on_marker(ProcessIndex process, const FrameHeader& marker) = 0;            // from TCP

  virtual Rdma* ready_rdma(ProcessIndex process) = 0;                         // null until it is connected
  virtual verbs::Registration expose(std::span<const std::byte> memory) = 0;  // to all peers' reads and writes

  virtual bool poll() = 0;  // one quick look
  // It also finds the failures of sends that nobody waits for. After it, any completion ends a sleep on the sockets.
  virtual bool poll_all(bool before_sleep) = 0;
  virtual bool has_work_in_flight() const = 0;
  virtual bool carries_all() const = 0;  // no process that we have talked to still sends over TCP
};

}  // namespace mpid::transport

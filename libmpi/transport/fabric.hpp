// A fabric is a network with a device of its own, such as InfiniBand. A process uses at most one.
//
// Two processes keep a TCP connection beside it. That carries their handshake, and their frames until the handshake has
// succeeded. It also proves who the other is, and tells when the other has left or died. So a fabric needs no directory
// of addresses, no secret and no failure detector.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "libmpi/bootstrap/launcher.hpp"
#include "libmpi/transport/directory.hpp"
#include "libmpi/transport/network.hpp"
#include "libmpi/transport/socket_set.hpp"
#include "mpid/base/rdma_ports.hpp"

namespace mpid::transport {

// What a fabric works with. All of it outlives the fabric.
struct FabricContext {
  bootstrap::Launcher& launcher;
  const Directory& directory;
  SinkOf sink_of;
  std::function<bool(ProcessIndex)> has_left;  // a process of another world, by its TCP connection
  bool may_use_tcp = false;                    // for frames within our world too, and not only for the handshake
};

// The engine's function by which a fabric says that it needs polls also while the program computes, and no more.
inline void (*note_background_work)(bool has_some) = nullptr;

// Nodes may have different fabrics. The top bit of a marker's second byte `for_network` tells whose it is.
inline constexpr std::uint8_t first_ofi_step = 0x80;
inline TransportKind fabric_of(const FrameHeader& marker) {
  return marker.for_network[1] < first_ofi_step ? TransportKind::verbs : TransportKind::ofi;
}

class Fabric : public Network {
 public:
  // Called once, before anything else. The fabric adds its descriptors to `sockets`.
  virtual Result<void> start(Network& tcp, SocketSet& sockets) = 0;

  // The process has written a frame of the kind `handshake` to its TCP channel. The other fields are the fabric's own.
  virtual void on_handshake(ProcessIndex process, const FrameHeader& marker) = 0;
  // Whether no connected process sends over TCP any more, so that the sockets need be polled only rarely.
  virtual bool carries_all() const = 0;
  // As prepare_goodbye(), for the ranks of our world, when no barrier has shown that they have all our frames.
  virtual bool prepare_to_leave_own_world() { return true; }
};

// A row of the table in fabrics.cpp.
struct FabricType {
  // Neither is set on a node without such a device.
  struct Opening {
    std::unique_ptr<Fabric> fabric;
    std::optional<RdmaProblem> problem;
  };

  TransportKind kind;
  bool (*is_present)(const wire::Welcome& welcome);  // all ranks of a node must get the same answer
  Opening (*open)(const FabricContext& context);
};

std::span<const FabricType> fabric_types();

}  // namespace mpid::transport

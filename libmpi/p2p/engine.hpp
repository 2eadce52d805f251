// What the engine consists of. Once started, it runs until the process exits.
#pragma once

#include <vector>

#include "libmpi/bootstrap/launcher.hpp"
#include "libmpi/p2p/peer.hpp"
#include "libmpi/transport/transports.hpp"

namespace mpid::p2p {

struct Engine {
  bootstrap::Launcher* launcher = nullptr;
  transport::Transports* transports = nullptr;
  Peer** peers = nullptr;  // by ProcessIndex; null until we talk to it
  transport::ProcessIndex peer_slots = 0;

  Peer& peer(transport::ProcessIndex process) {
    return process < peer_slots && peers[process] != nullptr ? *peers[process] : add_peer(process);
  }
  Peer& add_peer(transport::ProcessIndex process);
  void forget_departed_peers();
};

inline constinit Engine engine;

}  // namespace mpid::p2p

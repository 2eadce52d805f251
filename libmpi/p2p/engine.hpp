// The messaging engine of this process. Once started, it runs until the process exits.
#pragma once

#include "libmpi/bootstrap/launcher.hpp"
#include "libmpi/p2p/peer.hpp"
#include "libmpi/transport/networks.hpp"

namespace mpid::p2p {

// It starts as all zeros and is never destroyed, so it costs nothing at load time and exit hooks may still use it.
struct Engine : PeerContext {
  bootstrap::Launcher* launcher = nullptr;
  transport::Networks* networks = nullptr;

  Result<void> start();  // once there is a launcher

  Peer* find_peer(transport::ProcessIndex process) const { return process < peer_slots_ ? peers_[process] : nullptr; }
  Peer& peer(transport::ProcessIndex process) {
    Peer* found = find_peer(process);
    return found != nullptr ? *found : add_peer(process);
  }
  void forget_departed_peers();
  void for_each_peer(FunctionRef<void(Peer&)> visit) const;

  void (*on_tick)(std::int64_t now_ns) = nullptr;  // for a higher layer's timeouts
  void tick(std::int64_t now_ns) const;

 private:
  Peer& add_peer(transport::ProcessIndex process);

  Peer** peers_ = nullptr;  // by ProcessIndex; null until we talk to that process
  transport::ProcessIndex peer_slots_ = 0;
};

inline constinit Engine engine;

}  // namespace mpid::p2p

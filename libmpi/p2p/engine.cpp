#include "libmpi/p2p/engine.hpp"

#include <algorithm>

namespace mpid::p2p {

Peer& Engine::add_peer(transport::ProcessIndex process) {
  if (process >= peer_slots) {
    const transport::ProcessIndex slots = std::max(process + 1, 2 * peer_slots);
    auto** grown = new Peer*[slots]();
    std::copy_n(peers, peer_slots, grown);
    delete[] std::exchange(peers, grown);
    peer_slots = slots;
  }
  peers[process] = new Peer{process};
  return *peers[process];
}

// A request to such a peer would hold it, through its communicator.
void Engine::forget_departed_peers() {
  transports->forget_departed([this](transport::ProcessIndex process) {
    if (!peer(process).is_idle()) return false;
    delete std::exchange(peers[process], nullptr);
    return true;
  });
}

}  // namespace mpid::p2p

#include "libmpi/p2p/engine.hpp"

#include <algorithm>

namespace mpid {

Peer& Engine::add_peer(ProcessIndex process) {
  if (process >= peer_slots) {
    const ProcessIndex slots = std::max(process + 1, 2 * peer_slots);
    auto** grown = new Peer*[slots]();
    std::copy_n(peers, peer_slots, grown);
    delete[] std::exchange(peers, grown);
    peer_slots = slots;
  }
  peers[process] = new Peer{process};
  return *peers[process];
}

}  // namespace mpid

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>

#include "mpid/event/loop.hpp"

namespace mpid {

// OpenPMIx reads the handshake of a new connection with a blocking call, on the thread that serves all ranks, and any
// user of the node can connect. So the kernel is told to hold back connections that are silent, and those that stop
// halfway are shut down.
class HandshakeGuard {
 public:
  HandshakeGuard(Loop& loop, std::uint16_t port);

 private:
  void look();

  std::uint16_t port_;
  std::set<ino_t> suspects_;
  Timer timer_;
};

}  // namespace mpid

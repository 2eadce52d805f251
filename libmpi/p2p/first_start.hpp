// The first start of a Send or Receive, for callers that want it inline.
#pragma once

#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid::p2p {

inline void Send::send_first(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode) {
  Peer& peer = engine.peer(to);
  if (mode != SendMode::standard || !peer.try_start(*this, data, envelope)) start_slowly(peer, data, envelope, mode);
}

inline void Receive::receive_first(const Buffer& into, Envelope wanted) { start_in(engine.matcher, into, wanted); }

}  // namespace mpid::p2p

// The short ways of Send and Receive, for callers that want them inline.
#pragma once

#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/matcher.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid::p2p {

inline void Send::send_first(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode) {
  Peer& peer = engine.peer(to);
  peer_ = &peer;
  envelope_ = envelope;
  if (mode != SendMode::standard || !peer.try_send(data, envelope)) return queue(data, mode);
  step_ = Step::eager;
  serial_ = peer.messages_sent();
  complete();
}

inline void Receive::receive_first(const Buffer& into, Envelope wanted) {
  into_ = into;
  wanted_ = wanted;
  Message* message = matcher.find_message(wanted);
  message != nullptr ? take(*message) : matcher.post(*this);
}

}  // namespace mpid::p2p

// Sends and receives that are started after they are made: persistent ones, and those inside a compound request.
#pragma once

#include <cstdint>

#include "libmpi/messaging/parcel.hpp"
#include "libmpi/p2p/message.hpp"
#include "libmpi/support/pooled.hpp"

namespace mpid::messaging {

// Nothing is sent before start().
class SendRequest final : public p2p::Send, public Pooled<SendRequest> {
 public:
  SendRequest(Parcel parcel, p2p::SendMode mode) : parcel_(std::move(parcel)), mode_(mode) {
    owner = parcel_.communicator;
  }

  void start() override {
    if (parcel_.peer == p2p::no_process) return complete();
    send(parcel_.data, parcel_.destination(), parcel_.outgoing(), mode_);
  }

 private:
  Parcel parcel_;
  p2p::SendMode mode_;
};

class ReceiveRequest final : public p2p::Receive, public Pooled<ReceiveRequest> {
 public:
  explicit ReceiveRequest(Parcel parcel) : parcel_(std::move(parcel)) { owner = parcel_.communicator; }

  void start() override {
    if (parcel_.peer != p2p::no_process) return receive(parcel_.data, parcel_.wanted());
    status = no_process_status;
    complete();
  }

  // For a message that a matched probe took.
  void start_with(Ref<p2p::Message> message) {
    owner = message->owner;
    receive(parcel_.data, std::move(message));
  }

 private:
  Parcel parcel_;
};

// Starts a send and a receive as one request, whose status is the receive's. With `replace`, they may share a buffer.
Ref<p2p::Request> start_exchange(Parcel outgoing, Parcel incoming, bool replace);

}  // namespace mpid::messaging

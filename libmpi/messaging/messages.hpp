// Sends and receives that are started after they are made: persistent ones, and those inside a compound request.
#pragma once

#include <cstdint>

#include "libmpi/messaging/message_args.hpp"
#include "libmpi/p2p/message.hpp"
#include "libmpi/support/pooled.hpp"

namespace mpid::messaging {

// Nothing is sent before start().
class SendRequest final : public p2p::Send, public Pooled<SendRequest> {
 public:
  SendRequest(MessageArgs args, p2p::SendMode mode) : args_(std::move(args)), mode_(mode) {
    owner = args_.communicator;
  }

  void start() override {
    if (args_.peer == p2p::no_process) return complete_without_peer(*this, args_.communicator.get());
    send(args_.data, args_.destination(), args_.outgoing(), mode_);
  }

 private:
  MessageArgs args_;
  p2p::SendMode mode_;
};

class ReceiveRequest final : public p2p::Receive, public Pooled<ReceiveRequest> {
 public:
  explicit ReceiveRequest(MessageArgs args) : args_(std::move(args)) { owner = args_.communicator; }

  void start() override {
    if (args_.peer != p2p::no_process) return receive(args_.data, args_.wanted());
    status = no_process_status;
    complete_without_peer(*this, args_.communicator.get());
  }

  // For a message that a matched probe took.
  void start_with(Ref<p2p::Message> message) {
    owner = message->owner;
    receive(args_.data, std::move(message));
  }

 private:
  MessageArgs args_;
};

// Starts a send and a receive as one request, whose status is the receive's. With `replace`, they may share a buffer.
Ref<p2p::Request> start_exchange(MessageArgs outgoing, MessageArgs incoming, bool replace);

}  // namespace mpid::messaging

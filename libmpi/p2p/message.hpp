// Messages that have arrived before their receive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "libmpi/p2p/transfer.hpp"

namespace mpid {

class Message : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::message;
  Message() : Object(object_kind) {}

  Status status() const { return {.source = envelope.source, .tag = envelope.tag, .bytes = bytes}; }

  Envelope envelope;
  std::uint64_t bytes = 0;
  Ref<Object> owner;  // the communicator, once the user has a handle to it

 private:
  friend class Matcher;
  friend class Peer;
  friend class Receive;

  Link<Message> by_envelope_;
  Link<Message> by_context_;
  Peer* sender_ = nullptr;
  std::uint64_t offer_ = 0;  // 0 for an eager message
  std::unique_ptr<std::byte[]> data_;
};

// The message that a receive would get now, if any. Neither makes progress. After take_message() no other receive
// can get it.
const Message* peek_message(const Envelope& wanted);
Ref<Message> take_message(const Envelope& wanted);

}  // namespace mpid

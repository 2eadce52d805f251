// Messages that have arrived before their receive.
#pragma once

#include <cstdint>
#include <memory>

#include "libmpi/p2p/transfer.hpp"

namespace mpid::p2p {

class Stash;

class alignas(16) Message final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::message;
  Message() : Object(object_kind) {}
  static void operator delete(void* memory) { ::operator delete(memory); }  // NOLINT(misc-new-delete-overloads)

  Status status() const { return {.source = envelope.source, .tag = envelope.tag, .bytes = bytes}; }

  const Peer& sender() const { return *sender_; }

  Envelope envelope;
  std::uint64_t bytes = 0;
  Ref<Object> owner;  // the communicator, once the user has a handle to it

 private:
  friend class Matcher;
  friend class Peer;
  friend class Receive;
  friend class Stash;

  // The data of an eager message follows it in the same allocation.
  static Ref<Message> with_room_for(std::uint64_t payload_bytes);
  Buffer data() const { return bytes_at(stashed_ ? static_cast<const void*>(stashed_.get()) : this + 1, bytes); }

  Link<Message> by_envelope_;
  Link<Message> by_context_;
  Link<Message> by_source_;
  Link<Message> by_tag_;
  Peer* sender_ = nullptr;
  std::uint64_t serial_ = 0;  // among the sender's messages to us
  std::uint64_t source_address_ = 0;
  std::uint32_t source_key_ = 0;
  std::uint32_t offer_ = 0;  // 0 for an eager message, and for an offer that has been stashed
  std::unique_ptr<std::byte[]> stashed_;
  Stash* stash_ = nullptr;  // while the data is on its way there
};

// The message that a receive would get now, if any. Neither makes progress. After take_message() no other receive
// can get it.
const Message* peek_message(const Envelope& wanted);
Ref<Message> take_message(const Envelope& wanted);

}  // namespace mpid::p2p

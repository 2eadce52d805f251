// Messages that have arrived before their receive.
#pragma once

#include <cstdint>
#include <memory>

#include "libmpi/p2p/frames.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid::p2p {

class Prefetch;

class alignas(16) Message final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::message;
  Message() : Object(object_kind) {}
  static void operator delete(void* memory) { ::operator delete(memory); }  // NOLINT(misc-new-delete-overloads)

  // The data of an eager message follows it in the same allocation.
  static Ref<Message> with_room_for(std::uint64_t payload_bytes) {
    return Ref<Message>::adopt(::new (::operator new(sizeof(Message) + payload_bytes)) Message);
  }

  Status status() const { return {.source = envelope.source, .tag = envelope.tag, .bytes = bytes}; }
  Buffer data() const {
    return bytes_at(prefetched_data ? static_cast<const void*>(prefetched_data.get()) : this + 1, bytes);
  }

  Envelope envelope;
  std::uint64_t bytes = 0;
  Ref<Object> owner;  // the communicator, once the user has a handle to it

  // The rest is the engine's own.
  Peer* sender = nullptr;
  Serial serial = 0;
  OfferId offer = 0;                // 0 for an eager message, and for an offer that has been accepted
  transport::RemoteAddress source;  // of an offer's data, if we may read it
  std::unique_ptr<std::byte[]> prefetched_data;
  Prefetch* prefetch = nullptr;  // while that data is on its way (reserve.hpp)

 private:
  friend class Matcher;

  Link<Message> by_envelope_;
  Link<Message> by_context_;
  Link<Message> by_source_;
  Link<Message> by_tag_;
};

// The message that a receive would get now, if any. Neither makes progress. After take_message() no other receive
// can get it.
const Message* peek_message(const Envelope& wanted);
Ref<Message> take_message(const Envelope& wanted);

}  // namespace mpid::p2p

// Messages that have arrived before their receive.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "libmpi/p2p/frames.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid::p2p {

class Prefetch;

// What we keep of an offer besides its Message.
struct KeptOffer {
  Message& message;
  OfferId id;
  OfferSource source;

  // For a starved offer (reserve.hpp).
  Link<KeptOffer> starved;
  std::unique_ptr<std::byte[]> prefetched_data;  // once it has been accepted without a match
  Prefetch* prefetch = nullptr;                  // while that data is on its way
  bool is_torn = false;                          // its sender, or that one's GPU, was lost meanwhile
};

// Its data, or else its KeptOffer, follows it in the same allocation.
class alignas(16) Message final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::message;
  static Ref<Message> make_eager(std::uint64_t bytes) { return make(bytes, bytes); }
  static Ref<Message> make_offer(const frame::Offer& offer, OfferSource source) {
    Ref<Message> message = make(offer.bytes, sizeof(KeptOffer));
    message->offer = ::new (static_cast<void*>(message.get() + 1)) KeptOffer{*message, offer.id, std::move(source)};
    return message;
  }
  ~Message() override {
    if (offer != nullptr) offer->~KeptOffer();
  }
  static void operator delete(void* memory) { ::operator delete(memory); }  // NOLINT(misc-new-delete-overloads)

  Status status() const { return {.source = envelope.source, .tag = envelope.tag, .bytes = bytes}; }
  bool is_unanswered_offer() const { return offer != nullptr && !offer->prefetched_data; }
  Buffer data() const {
    return bytes_at(offer != nullptr ? static_cast<const void*>(offer->prefetched_data.get()) : this + 1, bytes);
  }

  // A search reads these two of many messages, so they share a cache line.
  Envelope envelope;
  Link<Message> by_envelope;

  std::uint64_t bytes = 0;
  Ref<Object> owner;  // the communicator, once the user has a handle to it

  // The rest is the engine's own.
  Peer* sender = nullptr;
  Serial serial = 0;
  KeptOffer* offer = nullptr;           // null for a message that came with its data
  std::optional<OfferId> waiting_send;  // of an OfferWithData
  Link<Message> by_context;
  Link<Message> by_source;
  Link<Message> by_tag;

 private:
  explicit Message(std::uint64_t bytes) : Object(object_kind), bytes(bytes) {}

  static Ref<Message> make(std::uint64_t bytes, std::uint64_t room_bytes) {
    return Ref<Message>::adopt(::new (::operator new(sizeof(Message) + room_bytes)) Message{bytes});
  }
};

// The message that a receive would get now, if any. Neither makes progress. After take_message() no other receive
// can get it.
const Message* peek_message(const Envelope& wanted);
Ref<Message> take_message(const Envelope& wanted);

}  // namespace mpid::p2p

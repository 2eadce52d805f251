#include <utility>

#include "libmpi/p2p/peer.hpp"

namespace mpid::p2p {

[[gnu::always_inline]] inline void Peer::repay(std::uint64_t credit_bytes) {
  if (const std::uint64_t due_bytes = credit_.owe(credit_bytes)) queue_.post(frame::CreditReturn{due_bytes});
}

[[gnu::always_inline]] inline void Peer::on(const frame::Eager& eager) {
  ++messages_received_;
  credit_.regain(eager.returned_credit_bytes);
  receiving_ = context_.matcher.take_receive(eager.envelope);
  if (receiving_ != nullptr) {
    receiving_->match(eager.envelope, eager.bytes);
    land_in(receiving_->buffer(), 0);
    return repay(Credit::cost_of(eager.bytes));
  }
  arriving_ = keep(eager.envelope, eager.bytes, eager.bytes);
  land_in(arriving_->data(), 0);
}

void Peer::on_header(const FrameHeader& header) try {
  if (header.kind != FrameKind::eager) return dispatch(header);
  const auto eager = decode<frame::Eager>(header);
  record_frame(received_from, process(), eager);
  on(eager);
} catch (const BadFrame& why) {
  context_.settings.on_bad_frame(process(), header, why);
}

[[gnu::noinline]] void Peer::dispatch(const FrameHeader& header) {
  AllFrames::dispatch(header, [this]<class Frame>(const Frame& frame) {
    if (!starts_message<Frame>) ++control_frames_received_;
    record_frame(received_from, process(), frame);
    on(frame);
  });
}

void Peer::on_payload_end() {
  Receive* receive = std::exchange(receiving_, nullptr);
  if (arriving_) {
    const Ref<Message> message = std::move(arriving_);
    if (receive != nullptr) receive->finish_with(*message);
  } else if (receive != nullptr) {
    receive->finish();
  }
}

// Returns the message that is kept, if no receive has matched.
Message* Peer::match_offer(const frame::Offer& offer) {
  if (offer.id == 0) throw BadFrame{"an offer needs an id"};
  ++messages_received_;
  const transport::RemoteAddress source = std::exchange(source_, {});
  if (Receive* receive = context_.matcher.take_receive(offer.envelope)) {
    receive->match(offer.envelope, offer.bytes);
    receiver_.accept(*receive, offer.id, source);
    return nullptr;
  }
  Message* message = keep(offer.envelope, offer.bytes, 0).get();
  message->offer = offer.id;
  message->source = source;
  return message;
}

void Peer::on(const frame::StarvedOffer& offer) {
  if (offer.bytes > context_.settings.max_eager_bytes) throw BadFrame{"it is longer than any eager_limit"};
  if (Message* message = match_offer(offer)) loan_.add_starved(*message);
}

void Peer::on(const frame::Data& data) {
  const RendezvousReceiver::Landing landing = receiver_.on(data);
  land_in(landing.into, landing.offset, landing.past_cache);
  receiving_ = landing.completed;
}

void Peer::on(const frame::RetractOffer& retraction) {
  if (drop(retraction)) queue_.post(frame::Retracted{retraction.id, 1});
}

void Peer::on(const frame::RetractEager& retraction) {
  queue_.post(frame::Retracted{retraction.id, drop(retraction) ? 1U : 0U});
}

// Returns false if the message has been matched, or accepted for a loan.
bool Peer::drop(const frame::RetractOffer& retraction) {
  Message* found = context_.matcher.find_serial(retraction.envelope, *this, retraction.serial);
  if (found == nullptr || found->prefetched_data) return false;
  const Ref<Message> message = context_.matcher.take(*found);
  --kept_messages_;
  message->offer != 0 ? loan_.remove_starved(*message) : repay(loan_.repay_from(Credit::cost_of(message->bytes)));
  return true;
}

Ref<Message> Peer::keep(const Envelope& envelope, std::uint64_t bytes, std::uint64_t payload_bytes) {
  if (payload_bytes > context_.settings.max_eager_bytes) throw BadFrame{"it is longer than any eager_limit"};
  Ref<Message> message = Message::with_room_for(payload_bytes);
  message->envelope = envelope;
  message->bytes = bytes;
  message->sender = this;
  message->serial = messages_received_;
  context_.matcher.keep(message);
  ++kept_messages_;
  return message;
}

void Peer::deliver(Message& message, Receive& receive) {
  MPID_ASSERT(message.sender == this && kept_messages_ > 0);
  --kept_messages_;
  loan_.note_match();
  receive.match(message.envelope, message.bytes);
  if (message.offer != 0) {
    loan_.remove_starved(message);
    return receiver_.accept(receive, message.offer, message.source);
  }
  if (&message == arriving_.get()) {
    receiving_ = &receive;
  } else if (message.prefetch != nullptr) {
    message.prefetch->matched = &receive;
  } else {
    receive.finish_with(message);
  }
  repay(loan_.repay_from(Credit::cost_of(message.bytes)));
}

}  // namespace mpid::p2p

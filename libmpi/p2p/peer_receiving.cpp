#include <algorithm>

#include "libmpi/p2p/matcher.hpp"
#include "libmpi/p2p/peer.hpp"

namespace mpid {
namespace {

// With so much on its way from one peer, the first of it has left the cache before the last arrives.
constexpr std::uint64_t streaming_bytes = 8 << 20;

Envelope envelope_of(const FrameHeader& header) { return {header.context, header.source, header.tag}; }

}  // namespace

void Peer::on_header(const FrameHeader& header) {
  if (header.kind == FrameKind::eager) return on_eager(header);
  switch (header.kind) {
    case FrameKind::data:
      return on_data(header);
    case FrameKind::offer:
      return on_offer(header);
    case FrameKind::accept:
      return on_accept(header);
    case FrameKind::credit:
      credit_bytes_ += header.bytes;
      return;
    case FrameKind::retract_eager:
    case FrameKind::retract_offer:
      return on_retract(header);
    case FrameKind::retracted:
      return on_retracted(header);
    default:
      return;
  }
}

void Peer::on_eager(const FrameHeader& header) {
  ++messages_received_;
  credit_bytes_ += header.number;
  receiving_ = matcher.take_receive(envelope_of(header));
  if (receiving_ != nullptr) {
    receiving_->match(envelope_of(header), header.bytes);
    receiving_->received_bytes_ = receiving_->status.bytes;
    land_in(receiving_->into_, 0);
    repay(header.bytes);
    return;
  }
  arriving_ = keep_unexpected(header);
  land_in(arriving_->data(), 0);
}

void Peer::on_offer(const FrameHeader& header) {
  ++messages_received_;
  if (Receive* receive = matcher.take_receive(envelope_of(header))) {
    receive->match(envelope_of(header), header.bytes);
    accept(*receive, header.number);
  } else {
    keep_unexpected(header);
  }
}

void Peer::on_data(const FrameHeader& header) {
  receiving_ = awaiting_data_.first();
  land_in(receiving_->into_, receiving_->received_bytes_, awaited_bytes_ > streaming_bytes);
  receiving_->received_bytes_ += header.bytes;
  if (receiving_->received_bytes_ < receiving_->status.bytes) return;
  awaiting_data_.remove(*receiving_);
  if (awaiting_data_.empty()) awaited_bytes_ = 0;
}

void Peer::on_retract(const FrameHeader& header) {
  Message* found = matcher.find_serial(envelope_of(header), *this, header.bytes);
  if (found != nullptr) {
    const Ref<Message> message = matcher.take(*found);
    if (message->offer_ == 0) repay(message->bytes);
  } else if (header.kind == FrameKind::retract_offer) {
    return;
  }
  tell({.bytes = found != nullptr ? 1U : 0U, .number = header.number, .kind = FrameKind::retracted});
}

void Peer::on_payload_end() {
  Receive* receive = std::exchange(receiving_, nullptr);
  if (arriving_) {
    const Ref<Message> message = std::move(arriving_);
    if (receive != nullptr) copy_stream(message->data(), receive->into_, receive->status.bytes);
  }
  if (receive != nullptr && receive->received_bytes_ == receive->status.bytes) receive->finish();
}

Ref<Message> Peer::keep_unexpected(const FrameHeader& header) {
  Ref<Message> message = Message::with_room_for(header.payload_bytes());
  message->envelope = envelope_of(header);
  message->bytes = header.bytes;
  message->sender_ = this;
  message->serial_ = messages_received_;
  if (header.kind == FrameKind::offer) message->offer_ = header.number;
  matcher.keep(message);
  return message;
}

void Peer::deliver(Message& message, Receive& receive) {
  receive.match(message.envelope, message.bytes);
  if (message.offer_ != 0) return accept(receive, message.offer_);
  receive.received_bytes_ = receive.status.bytes;
  if (&message == arriving_.get()) {
    receiving_ = &receive;
  } else {
    copy_stream(message.data(), receive.into_, receive.status.bytes);
    receive.finish();
  }
  repay(message.bytes);
}

void Peer::accept(Receive& receive, std::uint32_t offer) {
  receive.received_bytes_ = 0;
  awaiting_data_.push_back(receive);
  awaited_bytes_ += receive.status.bytes;
  tell({.bytes = receive.status.bytes, .number = offer, .kind = FrameKind::accept});
}

void Peer::repay(std::uint64_t bytes) {
  const std::uint64_t owed = owed_bytes_ + bytes + message_overhead_bytes;
  owed_bytes_ = owed > max_owed_bytes ? 0 : static_cast<std::uint32_t>(owed);
  if (owed > max_owed_bytes) tell({.bytes = owed, .kind = FrameKind::credit});
}

}  // namespace mpid

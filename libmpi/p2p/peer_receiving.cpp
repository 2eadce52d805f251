#include <algorithm>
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
    receiving_->buffer().is_on_gpu() ? land_on_host(eager.bytes) : land_in(receiving_->buffer(), 0);
    return repay(Credit::cost_of(eager.bytes));
  }
  check_eager_size(eager.bytes);
  keep_with_data(eager.bytes, eager.envelope);
}

void Peer::land_on_host(std::uint64_t bytes) {
  arriving_ = Message::make_eager(std::min(bytes, receiving_->buffer().bytes));
  land_in(arriving_->data(), 0);
}

void Peer::keep_with_data(std::uint64_t bytes, const Envelope& envelope) {
  arriving_ = Message::make_eager(bytes);
  keep(arriving_, envelope);
  land_in(arriving_->data(), 0);
}

void Peer::on(const frame::OfferWithData& offer) {
  ++messages_received_;
  receiving_ = context_.matcher.take_receive(offer.envelope);
  if (receiving_ == nullptr) {
    if (offer.bytes > tuning.credit.one_peer_bytes) throw BadFrame{"it is longer than any allowance"};
    keep_with_data(offer.bytes, offer.envelope);
    arriving_->waiting_send = offer.id;
    return;
  }
  receiving_->match(offer.envelope, offer.bytes);
  if (receiving_->buffer().is_on_gpu()) {
    land_on_host(offer.bytes);
    arriving_->waiting_send = offer.id;
    return;
  }
  land_in(receiving_->buffer(), 0);
  waiting_send_ = offer.id;
}

void Peer::on_header(const FrameHeader& header) try {
  if (is_lost()) [[unlikely]]
    return land_in({}, 0);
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
    if (receive != nullptr) finish(*receive, *message);
  } else if (waiting_send_) [[unlikely]] {
    rendezvous().receiver.confirm(*receive, *std::exchange(waiting_send_, std::nullopt));
  } else if (receive != nullptr) {
    receive->finish();
  } else if (rendezvous_) {
    rendezvous_->receiver.on_data_end();
  }
}

void Peer::finish(Receive& receive, const Message& message) {
  if (!message.waiting_send) return receive.finish_with(message);
  receive.fill_from(message);
  rendezvous().receiver.confirm(receive, *message.waiting_send);
}

void Peer::on(const frame::GpuSource& source) {
  std::unique_ptr<GpuSourceParts>& parts = rendezvous().source.gpu;
  if (!gpu_reader_ || source.part >= std::tuple_size_v<GpuSourceParts>) throw BadFrame{"that GPU cannot be reached"};
  if (!parts) parts = std::make_unique<GpuSourceParts>();
  (*parts)[source.part] = source.words;
}

// Returns null if a receive has matched.
KeptOffer* Peer::match_offer(const frame::Offer& offer) {
  ++messages_received_;
  OfferSource source = std::exchange(rendezvous().source, {});
  if (Receive* receive = context_.matcher.take_receive(offer.envelope)) {
    receive->match(offer.envelope, offer.bytes);
    rendezvous().receiver.accept(*receive, offer.id, source);
    return nullptr;
  }
  const Ref<Message> message = Message::make_offer(offer, std::move(source));
  keep(message, offer.envelope);
  return message->offer;
}

void Peer::on(const frame::StarvedOffer& offer) {
  check_eager_size(offer.bytes);
  if (credit_.sender_is_scant() && context_.raised_peers < tuning.credit.max_raised_peers) raise_credit();
  if (KeptOffer* kept = match_offer(offer)) rendezvous().loan.add_starved(*kept);
}

void Peer::raise_credit() {
  const PeerContext::Settings& settings = context_.settings;
  ++context_.raised_peers;
  credit_.raise();
  rendezvous().loan.set_step(settings.initial_credit_bytes);
  queue_.post(frame::CreditReturn{settings.initial_credit_bytes - settings.scant_credit_bytes});
}

void Peer::on(const frame::Data& data) {
  const RendezvousReceiver::Landing landing = rendezvous().receiver.on(data);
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
  if (found == nullptr || (found->offer != nullptr && !found->is_unanswered_offer())) return false;
  const Ref<Message> message = context_.matcher.take(*found);
  --kept_messages_;
  message->offer != nullptr ? rendezvous().loan.remove_starved(*message->offer) : repay_kept(*message);
  return true;
}

// We may have to allocate that much.
void Peer::check_eager_size(std::uint64_t bytes) const {
  if (bytes > context_.settings.max_eager_bytes) throw BadFrame{"it is longer than any eager_limit"};
}

void Peer::keep(const Ref<Message>& message, const Envelope& envelope) {
  message->envelope = envelope;
  message->sender = this;
  message->serial = messages_received_;
  context_.matcher.keep(message);
  ++kept_messages_;
}

void Peer::deliver(Message& message, Receive& receive) {
  MPID_ASSERT(message.sender == this && kept_messages_ > 0);
  --kept_messages_;
  if (rendezvous_) rendezvous_->loan.note_match();
  receive.match(message.envelope, message.bytes);
  const bool is_torn = message.offer != nullptr && message.offer->is_torn;
  if (is_lost() && (&message == arriving_.get() || is_torn)) return receive.interrupt(ErrorCode::proc_failed);
  if (message.is_unanswered_offer()) {
    rendezvous().loan.remove_starved(*message.offer);
    return rendezvous().receiver.accept(receive, message.offer->id, message.offer->source);
  }
  if (&message == arriving_.get()) {
    receiving_ = &receive;
    if (receive.buffer().layout == nullptr) return redirect(message, receive);
  } else if (message.offer != nullptr && message.offer->prefetch != nullptr) {
    message.offer->prefetch->matched = &receive;
  } else {
    is_torn ? receive.spoil() : finish(receive, message);
  }
  repay_kept(message);
}

// The rest of the message goes straight into the receive's buffer.
void Peer::redirect(Message& message, const Receive& receive) {
  const std::uint64_t arrived_bytes = message.bytes - left();
  copy_stream(message.data(), receive.buffer(), std::min(arrived_bytes, receive.status.bytes));
  land_in(receive.buffer(), arrived_bytes);
  waiting_send_ = message.waiting_send;
  repay_kept(message);
  arriving_ = {};
}

// A loan is repaid first.
void Peer::repay_kept(const Message& message) {
  if (message.waiting_send) return;
  const std::uint64_t credit_bytes = Credit::cost_of(message.bytes);
  repay(rendezvous_ ? rendezvous_->loan.repay_from(credit_bytes) : credit_bytes);
}

}  // namespace mpid::p2p

#include <utility>

#include "libmpi/p2p/peer.hpp"

namespace mpid::p2p {

Peer::Peer(transport::ProcessIndex process, transport::Route route, PeerContext& context)
    : context_(context),
      credit_(context.settings.initial_credit_bytes, context.settings.eager_limit_bytes),
      queue_(process, route.channel, *this, context.backlog),
      is_slow_(route.is_slow),
      memory_(route.memory) {}

Peer::Rendezvous& Peer::rendezvous() {
  if (rendezvous_) return *rendezvous_;
  const PeerContext::Settings& settings = context_.settings;
  rendezvous_ = std::make_unique<Rendezvous>(
      queue_, memory_, gpu_reader_, context_,
      credit_.sender_is_scant() ? settings.scant_credit_bytes : settings.initial_credit_bytes);
  return *rendezvous_;
}

void Peer::start(Send& send, const Buffer& data, const Envelope& envelope, SendMode mode) {
  if (const ErrorCode verdict = screen(envelope); verdict != ErrorCode::success || is_lost()) {
    send.step_ = Send::Step::past_cancelling;
    return send.interrupt(verdict != ErrorCode::success ? verdict : ErrorCode::proc_failed);
  }
  send.step_ = Send::Step::waiting;
  send.mode_ = mode;
  send.peer_ = this;
  send.data_ = data;
  send.envelope_ = envelope;
  waiting_sends_.push_back(send);
  queue_.flush();
}

// New messages go before the data of accepted ones, so that a short message waits for one Data frame at most.
void Peer::supply_frame() {
  Send* send = waiting_sends_.first();
  if (send == nullptr) return rendezvous_ ? rendezvous_->sender.supply_data() : void();
  waiting_sends_.remove(*send);
  const std::uint64_t bytes = send->data_.bytes;
  const bool is_standard = send->mode_ == SendMode::standard;
  count_sent(bytes);
  send->serial_ = messages_sent_;
  const bool is_on_gpu = send->data_.is_on_gpu();
  if (is_standard && credit_.covers(bytes) && (!is_on_gpu || copy_from_gpu(*send))) {
    const frame::Eager eager = eager_frame(send->envelope_, bytes);
    credit_.spend(bytes);
    send->step_ = Send::Step::eager;
    writing_eagerly_ = send;
    return queue_.supply(eager, is_on_gpu ? bytes_at(copy_from_gpu_.get(), bytes) : send->data_);
  }
  ++counters.rendezvous_sent;
  const bool is_starved = is_standard && credit_.is_within_limit(bytes);
  send->step_ = Send::Step::offered;
  RendezvousSender& sender = rendezvous().sender;
  const bool sends_ahead = is_slow_ && !is_on_gpu && !credit_.is_within_limit(bytes) && bytes > 0 &&
                           sender.bytes_ahead() + bytes <= context_.settings.allowance_bytes;
  send->offer_ = sends_ahead ? sender.supply_offer_with_data(*send, send->data_, send->envelope_)
                             : sender.supply_offer(*send, send->data_, send->envelope_, is_starved);
}

// If it fails, the message becomes an offer. Both ranks then learn of an error that lasts.
bool Peer::copy_from_gpu(Send& send) try {
  copy_from_gpu_ = std::make_unique_for_overwrite<std::byte[]>(send.data_.bytes);
  send.data_.pack(0, {copy_from_gpu_.get(), send.data_.bytes});
  return true;
} catch (const MpiError&) {
  return false;
}

void Peer::on_frame_written() {
  copy_from_gpu_.reset();
  if (Send* send = std::exchange(writing_eagerly_, nullptr)) return send->complete();
  if (rendezvous_) rendezvous_->sender.on_frame_written();
}

void Peer::retract(Send& send) {
  if (is_lost()) return;
  switch (std::exchange(send.step_, Send::Step::past_cancelling)) {
    case Send::Step::waiting:
      waiting_sends_.remove(send);
      send.status.cancelled = true;
      return send.complete();
    case Send::Step::eager:
      // It may be complete already. Now the answer completes it, which comes after its frame has been written.
      send.reset();
      if (writing_eagerly_ == &send) writing_eagerly_ = nullptr;
      return rendezvous().sender.retract_eager(send, send.serial_, send.envelope_);
    case Send::Step::offered:
      return rendezvous().sender.retract_offer(send, {send.serial_, send.envelope_, send.offer_});
    case Send::Step::past_cancelling:
      return;
  }
}

}  // namespace mpid::p2p

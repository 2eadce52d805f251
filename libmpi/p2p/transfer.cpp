// What a transfer does once it has a peer or a matcher. transfer_starts.cpp finds those in the engine.
#include "libmpi/p2p/transfer.hpp"

#include "libmpi/p2p/peer.hpp"

namespace mpid::p2p {

void Send::cancel() {
  if (step_ != Step::past_cancelling) peer_->retract(*this);
}

void Send::explain(Needs& needs) const {
  if (done()) return;
  needs.revocable |= handle() != 0;
  needs.list.push_back({.kind = mode_ == SendMode::synchronous ? Need::Kind::synchronous_send : Need::Kind::send,
                        .context = envelope_.context,
                        .process = peer_->process(),
                        .tag = envelope_.tag,
                        .bytes = data_.bytes});
}

void Receive::take(Matcher& matcher, Message& message) { message.sender->deliver(*matcher.take(message), *this); }

void Receive::receive(const Buffer& into, Ref<Message> message) {
  reset();
  into_ = into;
  wanted_.context = message->envelope.context;
  message->sender->deliver(*message, *this);
}

// What a lost process has sent before its death is still received.
void Receive::start_screened(Matcher& matcher) {
  const ErrorCode verdict = matcher.screen(wanted_, Direction::in);
  Message* message = verdict != ErrorCode::revoked ? matcher.find_message(wanted_) : nullptr;
  if (message != nullptr) return take(matcher, *message);
  matcher.post(*this);
  verdict == ErrorCode::proc_failed_pending ? set_stalled(true) : give_up(verdict);
}

void Receive::give_up(ErrorCode code) {
  if (posted_in_ == nullptr || code == ErrorCode::success) return;
  posted_in_->withdraw(*this);
  status.source = wanted_.source;
  status.tag = wanted_.tag;
  interrupt(code);
}

void Receive::cancel() {
  if (posted_in_ == nullptr) return;
  posted_in_->withdraw(*this);
  status.cancelled = true;
  complete();
}

void Receive::explain(Needs& needs) const {
  if (done()) return;
  needs.revocable |= handle() != 0;
  const Envelope envelope = posted_in_ != nullptr ? wanted_ : Envelope{wanted_.context, status.source, status.tag};
  needs.list.push_back(
      {.context = envelope.context, .rank = envelope.source, .tag = envelope.tag, .bytes = into_.bytes});
}

void Receive::finish_truncated() {
  complete_with_error(ErrorCode::truncate,
                      fmt::format("the message from rank {} with tag {} has {} bytes, but the buffer holds only {}",
                                  status.source, status.tag, message_bytes_, into_.bytes));
}

void Receive::fill_from(const Message& message) {
  const auto copy = [&] { copy_stream(message.data(), into_, status.bytes); };
  into_.is_on_gpu() ? void(attempt(copy)) : copy();
}

}  // namespace mpid::p2p

#include "libmpi/p2p/transfer.hpp"

#include <new>

#include "libmpi/p2p/first_start.hpp"

namespace mpid::p2p {

bool try_send(const Buffer& data, transport::ProcessIndex to, Envelope envelope) {
  return engine.peer(to).try_send(data, envelope);
}

void Send::send(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode) {
  reset();
  send_first(data, to, envelope, mode);
}

void Send::queue(const Buffer& data, SendMode mode) {
  // A process that only sends has not yet seen the credit that came back.
  while (mode == SendMode::standard && peer_->lacks_credit_for(data.bytes) && engine.transports->poll_all()) {
  }
  step_ = Step::queued;
  mode_ = mode;
  data_ = data;
  sent_bytes_ = target_address_ = 0;
  peer_->send(*this);
}

void Send::cancel() {
  if (step_ >= Step::queued) peer_->retract(*this);
}

void Send::explain(Needs& needs) const {
  if (done()) return;
  needs.revocable |= handle() != 0;
  needs.list.push_back({.kind = mode_ == SendMode::standard ? Need::Kind::send : Need::Kind::synchronous_send,
                        .context = envelope_.context,
                        .process = peer_->process(),
                        .tag = envelope_.tag,
                        .bytes = data_.bytes});
}

void Receive::receive(const Buffer& into, Envelope wanted) {
  reset();
  receive_first(into, wanted);
}

void Receive::take(Message& message) { message.sender_->deliver(*matcher.take(message), *this); }

void Receive::receive(const Buffer& into, Ref<Message> message) {
  reset();
  into_ = into;
  wanted_.context = message->envelope.context;
  message->sender_->deliver(*message, *this);
}

void Receive::cancel() {
  if (!posted_) return;
  matcher.withdraw(*this);
  status.cancelled = true;
  complete();
}

void Receive::explain(Needs& needs) const {
  if (done()) return;
  needs.revocable |= handle() != 0;
  const Envelope envelope = posted_ ? wanted_ : Envelope{wanted_.context, status.source, status.tag};
  needs.list.push_back(
      {.context = envelope.context, .rank = envelope.source, .tag = envelope.tag, .bytes = into_.bytes});
}

void Receive::finish_truncated() {
  complete_with_error(ErrorCode::truncate,
                      fmt::format("the message from rank {} with tag {} has {} bytes, but the buffer holds only {}",
                                  status.source, status.tag, message_bytes_, into_.bytes));
}

void Receive::finish_with(const Message& message) {
  copy_stream(message.data(), into_, status.bytes);
  finish();
}

void send_and_wait(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode) {
  if (mode == SendMode::standard && try_send(data, to, envelope)) return;
  Send send;
  send.send(data, to, envelope, mode);
  send.wait();
}

Status receive_and_wait(const Buffer& into, Envelope wanted) {
  Receive receive;
  receive.receive(into, wanted);
  receive.wait();
  return receive.status;
}

Ref<Message> Message::with_room_for(std::uint64_t payload_bytes) {
  return Ref<Message>::adopt(::new (::operator new(sizeof(Message) + payload_bytes)) Message);
}

const Message* peek_message(const Envelope& wanted) { return matcher.find_message(wanted); }

Ref<Message> take_message(const Envelope& wanted) {
  Message* message = matcher.find_message(wanted);
  return message != nullptr ? matcher.take(*message) : Ref<Message>{};
}

}  // namespace mpid::p2p

// Starts transfers in this process's engine.
#include "libmpi/p2p/first_start.hpp"

namespace mpid::p2p {

bool try_send(const Buffer& data, transport::ProcessIndex to, Envelope envelope) {
  return engine.peer(to).try_send(data, envelope);
}

void Send::send(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode) {
  reset();
  send_first(data, to, envelope, mode);
}

void Send::start_slowly(Peer& peer, const Buffer& data, Envelope envelope, SendMode mode) {
  // A process that only sends has not yet seen the credit that came back.
  while (mode == SendMode::standard && peer.lacks_credit_for(data.bytes) && engine.networks->poll_all()) {
  }
  peer.start(*this, data, envelope, mode);
}

void Receive::receive(const Buffer& into, Envelope wanted) {
  reset();
  receive_first(into, wanted);
}

void send_and_wait(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode) {
  if (mode == SendMode::standard && try_send(data, to, envelope)) return;
  Send send;
  send.send(data, to, envelope, mode);
  send.wait();
  send.throw_if_failed();
}

Status receive_and_wait(const Buffer& into, Envelope wanted) {
  Receive receive;
  receive.receive(into, wanted);
  receive.wait();
  return receive.status;
}

const Message* peek_message(const Envelope& wanted) { return engine.matcher.find_message(wanted); }

Ref<Message> take_message(const Envelope& wanted) {
  Message* message = engine.matcher.find_message(wanted);
  return message != nullptr ? engine.matcher.take(*message) : Ref<Message>{};
}

}  // namespace mpid::p2p

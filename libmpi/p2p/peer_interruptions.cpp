// How transfers end early: their process is lost, or their context may no longer be used.
#include <utility>
#include <vector>

#include "libmpi/p2p/peer.hpp"

namespace mpid::p2p {

// The rest of a payload may still come. It must not land in a buffer that the program has got back.
void Peer::lose() {
  queue_.close();
  if (!arriving_) land_in({}, 0);
  waiting_send_.reset();
  if (Receive* receive = std::exchange(receiving_, nullptr)) receive->interrupt(ErrorCode::proc_failed);
  if (Send* send = std::exchange(writing_eagerly_, nullptr)) send->interrupt(ErrorCode::proc_failed);
  while (Send* send = waiting_sends_.first()) {
    waiting_sends_.remove(*send);
    send->interrupt(ErrorCode::proc_failed);
  }
  if (!rendezvous_) return;
  rendezvous_->loan.remove_all_starved();
  rendezvous_->sender.fail_all();
  rendezvous_->receiver.fail_all();
}

// The receiver may be reading an offer's data, so only its answer ends that send. One that has been matched goes on.
void Peer::screen_sends() {
  std::vector<Request*> sends = rendezvous_ ? rendezvous_->sender.unanswered_offers() : std::vector<Request*>{};
  for (Send* each = waiting_sends_.first(); each != nullptr; each = waiting_sends_.after(*each)) sends.push_back(each);
  // The waiting ones go first, since a retraction flushes the queue.
  for (auto request = sends.rbegin(); request != sends.rend(); ++request) {
    auto& send = static_cast<Send&>(**request);
    const ErrorCode verdict = screen(send.envelope_);
    if (verdict == ErrorCode::success) continue;
    if (std::exchange(send.step_, Send::Step::past_cancelling) == Send::Step::waiting) {
      waiting_sends_.remove(send);
      send.interrupt(verdict);
    } else {
      rendezvous_->sender.retract_offer(send, {send.serial_, send.envelope_, send.offer_}, verdict);
    }
  }
}

void Peer::discard(Message& message) {
  if (&message == arriving_.get() || (!is_lost() && (message.offer != nullptr || message.waiting_send))) return;
  const Ref<Message> taken = context_.matcher.take(message);
  --kept_messages_;
  if (!is_lost()) repay_kept(*taken);
}

}  // namespace mpid::p2p

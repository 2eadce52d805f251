// The reserve: credit for senders that have run out while their receiver takes nothing of theirs.
//
// A receiver that does take messages is merely slower than its sender, and more credit would only cost it memory. One
// that takes none may itself be waiting for that sender.
#include <algorithm>
#include <memory>

#include "libmpi/p2p/peer.hpp"
#include "libmpi/support/clock.hpp"

namespace mpid::p2p {

// Takes in the data of a starved offer before a receive has matched it, which completes its send.
class Stash final : Task {
 public:
  explicit Stash(Message& message) : message_(message) {
    message.stashed_ = std::make_unique_for_overwrite<std::byte[]>(message.bytes);
    message.stash_ = this;
    transfer.watcher = this;
  }

  Receive transfer;
  Receive* matched = nullptr;  // meanwhile

 private:
  void run() override {
    message_->stash_ = nullptr;
    if (matched != nullptr) matched->finish_with(*message_);
    delete this;
  }

  Ref<Message> message_;
};

void Peer::starve(Message& offer) {
  if (starved_offers_.empty()) starved_peers.push_back(*this);
  starved_offers_.emplace(offer.serial_, &offer);
}

void Peer::forget_starved(const Message& offer) {
  if (starved_offers_.erase(offer.serial_) != 0 && starved_offers_.empty()) starved_peers.remove(*this);
}

void Peer::stash(Message& offer) {
  forget_starved(offer);
  Receive& transfer = (new Stash{offer})->transfer;
  transfer.into_ = offer.data();
  transfer.match(offer.envelope, offer.bytes);
  accept(transfer, std::exchange(offer.offer_, 0), {offer.source_address_, offer.source_key_});
}

void Peer::deliver_when_stashed(const Message& message, Receive& receive) { message.stash_->matched = &receive; }

// As much again as the peer began with, so that the messages which have used that up will repay it.
void Peer::lend() {
  const std::uint64_t loan_bytes = first_credit_bytes();
  std::uint64_t used_bytes = 0;
  while (used_bytes < loan_bytes && !starved_offers_.empty()) {
    Message& offer = *starved_offers_.begin()->second;
    used_bytes += offer.bytes + message_overhead_bytes;
    stash(offer);
  }
  borrowed_bytes_ += std::max(loan_bytes, used_bytes);
  lent_bytes += std::max(loan_bytes, used_bytes);
  if (used_bytes < loan_bytes) tell({.bytes = loan_bytes - used_bytes, .kind = transport::FrameKind::credit});
}

std::uint64_t Peer::recover_loan(std::uint64_t most_bytes) {
  const std::uint64_t bytes = std::min(most_bytes, borrowed_bytes_);
  borrowed_bytes_ -= bytes;
  lent_bytes -= bytes;
  return bytes;
}

bool Peer::lend_to_starved(std::uint64_t most_bytes) {
  static std::int64_t next_round_ns = 0;
  const std::int64_t now_ns = monotonic_ns();
  if (now_ns < next_round_ns) return false;
  next_round_ns = now_ns + (lending_ms * millisecond_ns);

  std::vector<Peer*> stuck;
  for (Peer* peer = starved_peers.first(); peer != nullptr; peer = starved_peers.after(*peer)) {
    if (!std::exchange(peer->has_delivered_, false)) stuck.push_back(peer);
  }
  for (Peer* peer : stuck) {
    if (lent_bytes < most_bytes) peer->lend();
  }
  return !stuck.empty();
}

}  // namespace mpid::p2p

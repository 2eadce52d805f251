#include "libmpi/p2p/reserve.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "libmpi/p2p/credit.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::p2p {

Prefetch::Prefetch(Message& message, Owner& owner) : message_(message), owner_(owner) {
  message.offer->prefetched_data = std::make_unique_for_overwrite<std::byte[]>(message.bytes);
  message.offer->prefetch = this;
  transfer.watcher = this;
  transfer.match(message.data(), message.envelope, message.bytes);
}

void Prefetch::run() {
  message_->offer->is_torn = transfer.status.error != ErrorCode::success;
  if (matched != nullptr)
    message_->offer->is_torn ? matched->interrupt(transfer.status.error) : matched->finish_with(*message_);
  owner_.erase(position);
}

Loan::~Loan() {
  if (link_.is_linked()) reserve_.starved_.remove(*this);
  reserve_.lent_bytes_ -= borrowed_bytes_;
}

void Loan::add_starved(KeptOffer& offer) {
  if (starved_offers_.empty()) reserve_.starved_.push_back(*this);
  starved_offers_.push_back(offer);
}

void Loan::remove_starved(KeptOffer& offer) {
  if (!offer.starved.is_linked()) return;
  starved_offers_.remove(offer);
  if (starved_offers_.empty()) reserve_.starved_.remove(*this);
}

void Loan::remove_all_starved() {
  while (!starved_offers_.empty()) remove_starved(*starved_offers_.first());
}

std::uint64_t Loan::repay_from(std::uint64_t credit_bytes) {
  const std::uint64_t repaid_bytes = std::min(credit_bytes, borrowed_bytes_);
  MPID_ASSERT(repaid_bytes <= reserve_.lent_bytes_);
  borrowed_bytes_ -= repaid_bytes;
  reserve_.lent_bytes_ -= repaid_bytes;
  return credit_bytes - repaid_bytes;
}

// The starved offers use the grant first, and the sender gets the rest as credit.
void Loan::grant() {
  std::uint64_t used_bytes = 0;
  while (used_bytes < step_bytes_ && !starved_offers_.empty()) {
    KeptOffer& offer = *starved_offers_.first();
    used_bytes += Credit::cost_of(offer.message.bytes);
    prefetch(offer);
  }
  const std::uint64_t granted_bytes = std::max(step_bytes_, used_bytes);
  borrowed_bytes_ += granted_bytes;
  reserve_.lent_bytes_ += granted_bytes;
  event_ring.record("lends to rank {}", queue_.process(), "{} bytes", granted_bytes);
  if (used_bytes < granted_bytes) queue_.post(frame::CreditReturn{granted_bytes - used_bytes});
}

void Loan::prefetch(KeptOffer& offer) {
  remove_starved(offer);
  const auto added = prefetches_.emplace(prefetches_.end(), offer.message, prefetches_);
  added->position = added;
  receiver_.accept(added->transfer, offer.id, offer.source);
}

bool Reserve::lend(std::uint64_t limit_bytes, std::int64_t now_ns) {
  if (now_ns < next_round_ns_) return false;
  next_round_ns_ = now_ns + (tuning.reserve.round_ms * millisecond_ns);

  std::vector<Loan*> stuck;
  for (Loan* loan = starved_.first(); loan != nullptr; loan = starved_.after(*loan)) {
    if (!std::exchange(loan->has_matched_, false)) stuck.push_back(loan);
  }
  for (Loan* loan : stuck) {
    if (lent_bytes_ < limit_bytes) loan->grant();
  }
  return !stuck.empty();
}

}  // namespace mpid::p2p

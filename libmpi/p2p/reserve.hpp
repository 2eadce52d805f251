// The reserve: more credit for senders that have run out while their receiver takes none of their messages.
//
// A receiver that does take messages is only slower than its sender, and more credit would just cost it memory. One
// that takes none may itself be waiting for that sender. It then accepts the starved offers without a match, which
// completes their sends, and lends the sender credit. The credit of later matches repays the loan.
#pragma once

#include <cstdint>
#include <list>

#include "libmpi/p2p/message.hpp"
#include "libmpi/p2p/rendezvous_receiver.hpp"

namespace mpid::p2p {

class Reserve;

// Receives the data of a starved offer into memory of its Message.
class Prefetch final : Task {
 public:
  using Owner = std::list<Prefetch>;
  Prefetch(Message& message, Owner& owner);
  ~Prefetch() override { message_->offer->prefetch = nullptr; }

  Receive transfer;
  Receive* matched = nullptr;  // the program's receive, if one has matched the message meanwhile
  Owner::iterator position;

 private:
  void run() override;

  Ref<Message> message_;
  Owner& owner_;
};

// One sender's starved offers, and what it has borrowed.
class Loan {
 public:
  // Each grant is `step_bytes`: the initial credit, so that the messages which have used that up will repay it.
  Loan(Reserve& reserve, RendezvousReceiver& receiver, WriteQueue& queue, std::uint64_t step_bytes)
      : reserve_(reserve), receiver_(receiver), queue_(queue), step_bytes_(step_bytes) {}
  Loan(const Loan&) = delete;
  ~Loan();

  void set_step(std::uint64_t bytes) { step_bytes_ = bytes; }
  void add_starved(KeptOffer& offer);
  void remove_starved(KeptOffer& offer);  // does nothing for other offers
  void remove_all_starved();
  void note_match() { has_matched_ = true; }  // a receive has taken one of the sender's kept messages

  // Takes what is borrowed out of some credit that is due to the sender, and returns the rest.
  std::uint64_t repay_from(std::uint64_t credit_bytes);

 private:
  friend class Reserve;

  void grant();
  void prefetch(KeptOffer& offer);

  std::uint64_t borrowed_bytes_ = 0;
  bool has_matched_ = false;  // since the reserve's last round
  Reserve& reserve_;
  RendezvousReceiver& receiver_;
  WriteQueue& queue_;
  std::uint64_t step_bytes_;
  List<KeptOffer, &KeptOffer::starved> starved_offers_;  // in the order of their arrival
  Prefetch::Owner prefetches_;
  Link<Loan> link_;
};

// All loans of a process. `limit_bytes` is the sum past which it lends no more.
class Reserve {
 public:
  bool may_lend(std::uint64_t limit_bytes) const { return !starved_.empty() && lent_bytes_ < limit_bytes; }
  // Makes a grant to each starved sender that has had no match since the last round. It does nothing until
  // tuning.reserve.round_ms have passed since then. Returns whether there was such a sender.
  bool lend(std::uint64_t limit_bytes, std::int64_t now_ns);

  std::uint64_t lent_bytes() const { return lent_bytes_; }

 private:
  friend class Loan;

  List<Loan, &Loan::link_> starved_;
  std::uint64_t lent_bytes_ = 0;
  std::int64_t next_round_ns_ = 0;
};

}  // namespace mpid::p2p

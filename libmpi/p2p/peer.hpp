// The protocol between two processes, the same on every transport.
//
//   sender -> receiver   eager{envelope, bytes} + payload   up to eager_limit, while the sender has credit
//
//   sender -> receiver   offer{envelope, bytes, number}     otherwise; matched in order with eager messages
//   sender <- receiver   accept{number, bytes}              once a receive matches; fewer bytes if it truncates
//   sender -> receiver   data{bytes} + payload ...          at least one; messages go in the order of their accepts
//
// Where the channel reaches the other's memory, a long message in a row is copied once, half by each side:
//
//   sender -> receiver   source{context: address}           just before the offer
//   sender <- receiver   accept_part{number, bytes, context: address}   then the receiver reads the rest itself
//   sender -> receiver   placed{bytes}                      instead of `data`, if the sender could write them itself
//   sender <- receiver   accept{number, bytes}              the same bytes again; all, if the receiver could not read
//
// Where the channel has RDMA, the receiver's device fetches all of such a message:
//
//   sender -> receiver   source{context: address, number: key}   just before the offer
//   sender <- receiver   fetched{number}                    instead of `accept`, once the data has arrived
//
//   sender -> receiver   retract_*{envelope, bytes, number} MPI_Cancel; `bytes` says which of the sender's messages
//   sender <- receiver   retracted{bytes, number}           1 if it is gone, or 0; an offer's accept stands for a 0
//
// An eager message costs credit, which bounds what the receiver must keep. It comes back once the message has been
// matched: as the `number` of the next eager message the other way, or in a credit{bytes} frame when much is owed.
// An offer that is one only for want of credit travels as starved_offer. If its receiver is stuck, that accepts it
// without a match and lends more credit (peer_lending.cpp).
//
// Nothing here times out: the supervisor decides when a peer is lost.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "libmpi/p2p/counters.hpp"
#include "libmpi/p2p/message.hpp"
#include "libmpi/p2p/transfer.hpp"
#include "libmpi/transport/channel.hpp"
#include "libmpi/transport/rdma.hpp"

namespace mpid::p2p {

class Peer final : public transport::Inflow {
 public:
  explicit Peer(transport::ProcessIndex process);
  ~Peer() { recover_loan(borrowed_bytes_); }

  bool try_send(const Buffer& data, const Envelope& envelope) {
    if (busy_ || !may_send_eagerly(data.bytes) || !channel_.try_write(eager_header(envelope, data.bytes), data))
      return false;
    charge(data.bytes);
    return true;
  }
  bool lacks_credit_for(std::uint64_t bytes) const {
    return !busy_ && bytes < eager_below_ && !may_send_eagerly(bytes);
  }
  std::uint64_t messages_sent() const { return messages_sent_; }
  void send(Send& send);
  void retract(Send& send);
  void deliver(Message& message, Receive& receive);  // one of this peer's, which has been matched

  // For the proof of a deadlock. Once both sides are settled, equal counts mean that nothing is on its way.
  transport::ProcessIndex process() const { return process_; }
  bool is_settled() const { return !busy_ && left() == 0; }
  std::uint64_t frames_sent() const { return messages_sent_ + other_frames_sent_; }
  std::uint64_t frames_received() const { return messages_received_ + other_frames_received_; }

  bool is_idle() const { return !busy_ && kept_messages_ == 0; }  // no message or write refers to it

  // For the peers that have something left to write.
  static bool any_blocked() { return !blocked_peers.empty(); }
  static bool retry_blocked();  // returns whether anything was written
  static void wake_when_writable();

  // For the peers that wait for credit, while less than `most_bytes` is lent. They are seen to once in `lending_ms`. A
  // rank that has slept long may be deadlocked without a loan, so it lends more than one that is at work.
  static constexpr int lending_ms = 10;
  static constexpr std::uint64_t reserve_bytes = 192 << 20;
  static constexpr std::uint64_t busy_reserve_bytes = 64 << 20;
  static bool any_starved(std::uint64_t most_bytes) { return !starved_peers.empty() && lent_bytes < most_bytes; }
  static bool lend_to_starved(std::uint64_t most_bytes);  // returns whether it has

 private:
  static constexpr std::uint64_t message_overhead_bytes = 192;
  static constexpr std::uint64_t least_direct_bytes = 32 << 10;  // below it, two copies beat the system calls
  static constexpr std::uint64_t max_owed_bytes = 128 << 10;

  static std::uint64_t first_credit_bytes();
  bool may_send_eagerly(std::uint64_t bytes) const {
    return bytes < eager_below_ && bytes + message_overhead_bytes <= credit_bytes_;
  }
  transport::FrameHeader eager_header(const Envelope& envelope, std::uint64_t bytes) const {
    return {envelope.context, envelope.source, envelope.tag, bytes, owed_bytes_, transport::FrameKind::eager};
  }
  // For a frame that eager_header() has just made.
  void charge(std::uint64_t bytes) {
    credit_bytes_ -= bytes + message_overhead_bytes;
    owed_bytes_ = 0;
    count_sent(bytes);
  }
  void count_sent(std::uint64_t bytes) {
    ++messages_sent_;
    ++counters.messages_sent;
    counters.bytes_sent += bytes;
    *channel_.bytes_sent += bytes;
  }

  // peer_sending.cpp
  void tell(const transport::FrameHeader& header);
  bool pump();
  bool choose_frame();
  void announce(Send& send);
  transport::RemoteAddress reveal(const Send& send);
  void choose_data(Send& send);
  void finish_frame();
  void on_accept(const transport::FrameHeader& header);
  void on_offer_ended(std::uint32_t number, bool cancelled);

  // peer_receiving.cpp
  void on_header(const transport::FrameHeader& header) override;
  void on_payload_end() override;
  void on_eager(const transport::FrameHeader& header);
  void on_offer(const transport::FrameHeader& header);
  void on_data(const transport::FrameHeader& header);
  void on_retract(const transport::FrameHeader& header);
  Ref<Message> keep_unexpected(const transport::FrameHeader& header);
  void accept(Receive& receive, std::uint32_t offer, transport::RemoteAddress source);
  void fetch(Receive& receive, std::uint32_t offer, transport::RemoteAddress source);
  void repay(std::uint64_t credit_bytes);
  void repay_kept(const Message& message);

  // peer_lending.cpp
  void starve(Message& offer);
  void forget_starved(const Message& offer);
  void stash(Message& offer);
  static void deliver_when_stashed(const Message& message, Receive& receive);
  void lend();
  std::uint64_t recover_loan(std::uint64_t most_bytes);  // returns how much

  transport::Channel& channel_;
  transport::ProcessIndex process_;
  bool on_same_node_;
  std::uint64_t eager_below_;
  std::uint64_t credit_bytes_;
  std::uint64_t messages_sent_ = 0;
  std::uint64_t messages_received_ = 0;
  std::uint32_t owed_bytes_ = 0;
  bool busy_ = false;  // something waits to be written, and nothing may overtake it
  bool pumping_ = false;
  bool has_frame_ = false;
  bool has_delivered_ = false;  // a kept message, since lend_to_starved() last looked

  Receive* receiving_ = nullptr;  // gets the payload under way, or else `arriving_` does
  Ref<Message> arriving_;
  std::uint64_t kept_messages_ = 0;
  List<Receive, &Receive::link_> awaiting_data_;
  bool streaming_ = false;           // so much is on its way that none of it would stay in the cache
  transport::RemoteAddress source_;  // for the next offer

  std::vector<transport::FrameHeader> notices_;  // frames without a payload or a request, which go first
  std::size_t next_notice_ = 0;
  List<Send, &Send::link_> unannounced_;
  List<Send, &Send::link_> accepted_;
  transport::OutgoingFrame frame_;
  std::uint32_t open_offers_ = 0;  // ours, that have had no last answer
  Send* frame_owner_ = nullptr;
  transport::Rdma* rdma_ = channel_.rdma();

  std::uint64_t other_frames_sent_ = 0;  // all but `eager` and the offers
  std::uint64_t other_frames_received_ = 0;

  Link<Peer> blocked_link_;
  static inline constinit List<Peer, &Peer::blocked_link_> blocked_peers;

  std::map<std::uint64_t, Message*> starved_offers_;  // by serial; no receive has matched them
  std::uint64_t borrowed_bytes_ = 0;                  // of the reserve
  Link<Peer> starved_link_;
  static inline constinit List<Peer, &Peer::starved_link_> starved_peers;
  static inline constinit std::uint64_t lent_bytes = 0;
};

}  // namespace mpid::p2p

#include <algorithm>

#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/matcher.hpp"
#include "libmpi/p2p/peer.hpp"
#include "libmpi/support/memcheck.hpp"
#include "libmpi/transport/shm/remote_memory.hpp"

namespace mpid::p2p {
namespace {

constexpr std::uint64_t least_streamed_bytes = 16 << 20;

Envelope envelope_of(const transport::FrameHeader& header) { return {header.context, header.source, header.tag}; }

}  // namespace

void Peer::on_header(const transport::FrameHeader& header) {
  if (header.kind == transport::FrameKind::eager) return on_eager(header);
  if (header.kind == transport::FrameKind::offer || header.kind == transport::FrameKind::starved_offer)
    return on_offer(header);
  ++other_frames_received_;
  switch (header.kind) {
    case transport::FrameKind::data:
    case transport::FrameKind::placed:
      return on_data(header);
    case transport::FrameKind::source:
      source_ = {header.context, header.number};
      return;
    case transport::FrameKind::accept_part:
    case transport::FrameKind::accept:
      return on_accept(header);
    case transport::FrameKind::credit:
      credit_bytes_ += header.bytes;
      return;
    case transport::FrameKind::retract_eager:
    case transport::FrameKind::retract_offer:
      return on_retract(header);
    case transport::FrameKind::retracted:
      return on_offer_ended(header.number, header.bytes != 0);
    case transport::FrameKind::fetched:
      return on_offer_ended(header.number, false);
    default:
      return;
  }
}

[[gnu::always_inline]] inline void Peer::on_eager(const transport::FrameHeader& header) {
  ++messages_received_;
  credit_bytes_ += header.number;
  receiving_ = matcher.take_receive(envelope_of(header));
  if (receiving_ != nullptr) {
    receiving_->match(envelope_of(header), header.bytes);
    land_in(receiving_->into_, 0);
    repay(header.bytes + message_overhead_bytes);
    return;
  }
  arriving_ = keep_unexpected(header);
  land_in(arriving_->data(), 0);
}

void Peer::on_offer(const transport::FrameHeader& header) {
  ++messages_received_;
  const transport::RemoteAddress source = std::exchange(source_, {});
  if (Receive* receive = matcher.take_receive(envelope_of(header))) {
    receive->match(envelope_of(header), header.bytes);
    accept(*receive, header.number, source);
  } else {
    const Ref<Message> message = keep_unexpected(header);
    message->source_address_ = source.address;
    message->source_key_ = source.key;
    message->offer_ = header.number;
    if (header.kind == transport::FrameKind::starved_offer) starve(*message);
  }
}

void Peer::on_data(const transport::FrameHeader& header) {
  receiving_ = awaiting_data_.first();
  land_in(receiving_->into_, receiving_->received_bytes_, streaming_);
  if (header.kind == transport::FrameKind::placed) mark_as_written(receiving_->into_.base, header.bytes);
  receiving_->received_bytes_ += header.bytes;
  if (receiving_->received_bytes_ == receiving_->awaited_bytes_) awaiting_data_.remove(*receiving_);
  if (header.kind == transport::FrameKind::placed) on_payload_end();
}

void Peer::on_retract(const transport::FrameHeader& header) {
  Message* found = matcher.find_serial(envelope_of(header), *this, header.bytes);
  if (found != nullptr && !found->stashed_) {
    const Ref<Message> message = matcher.take(*found);
    --kept_messages_;
    message->offer_ == 0 ? repay_kept(*message) : forget_starved(*message);
  } else if (header.kind == transport::FrameKind::retract_offer) {
    return;
  }
  tell({.bytes = found != nullptr ? 1U : 0U, .number = header.number, .kind = transport::FrameKind::retracted});
}

void Peer::on_payload_end() {
  Receive* receive = std::exchange(receiving_, nullptr);
  if (arriving_) {
    const Ref<Message> message = std::move(arriving_);
    if (receive != nullptr) copy_stream(message->data(), receive->into_, receive->status.bytes);
  }
  if (receive != nullptr && receive->received_bytes_ == receive->awaited_bytes_) receive->finish();
}

Ref<Message> Peer::keep_unexpected(const transport::FrameHeader& header) {
  Ref<Message> message = Message::with_room_for(header.payload_bytes());
  message->envelope = envelope_of(header);
  message->bytes = header.bytes;
  message->sender_ = this;
  message->serial_ = messages_received_;
  matcher.keep(message);
  ++kept_messages_;
  return message;
}

void Peer::deliver(Message& message, Receive& receive) {
  --kept_messages_;
  receive.match(message.envelope, message.bytes);
  has_delivered_ = true;
  if (message.offer_ != 0) {
    forget_starved(message);
    return accept(receive, message.offer_, {message.source_address_, message.source_key_});
  }
  if (&message == arriving_.get()) {
    receiving_ = &receive;
  } else if (message.stash_ != nullptr) {
    deliver_when_stashed(message, receive);
  } else {
    receive.finish_with(message);
  }
  repay_kept(message);
}

void Peer::accept(Receive& receive, std::uint32_t offer, transport::RemoteAddress source) {
  const std::uint64_t bytes = receive.status.bytes;
  std::byte* base = receive.into_.base;
  const std::uint64_t waiting = 1 + counters.posted_receives + counters.unexpected_messages;
  const bool is_long = bytes >= least_direct_bytes && receive.into_.layout == nullptr;
  if (rdma_ != nullptr && is_long && source.address != 0 && rdma_->is_ready()) return fetch(receive, offer, source);
  receive.awaited_bytes_ = bytes;
  if (awaiting_data_.empty()) streaming_ = false;
  // Two copies past the cache beat one by the kernel, if the sender has a core and none of our data to copy. Others
  // that wait are taken to be alike.
  const bool sender_is_free = on_same_node_ && !engine.launcher->welcome.crowded && open_offers_ == 0;
  streaming_ |= is_long && sender_is_free && waiting >= least_streamed_bytes / bytes;
  awaiting_data_.push_back(receive);
  // Among others, a message that takes the ring would keep the sender from its halves of theirs.
  const bool avoids_kernel = waiting == 1 && !transport::kernel_copies_well(base, source.address);
  if (is_long && !streaming_ && source.address != 0 && !avoids_kernel && channel_.reaches_memory()) {
    // A sender that has our own offer to see to is no help.
    const std::uint64_t half =
        open_offers_ > 0 ? 0 : bytes / 2 / transport::piece_alignment * transport::piece_alignment;
    tell({.context = reinterpret_cast<std::uintptr_t>(base),
          .bytes = half,
          .number = offer,
          .kind = transport::FrameKind::accept_part});
    if (channel_.read_memory({base + half, bytes - half}, source.address + half)) receive.awaited_bytes_ = half;
  }
  tell({.bytes = receive.awaited_bytes_, .number = offer, .kind = transport::FrameKind::accept});
}

void Peer::fetch(Receive& receive, std::uint32_t offer, transport::RemoteAddress source) {
  rdma_->read({receive.into_.base, receive.status.bytes}, source, [this, &receive, offer] {
    tell({.number = offer, .kind = transport::FrameKind::fetched});
    receive.finish();
  });
}

// A loan comes first.
void Peer::repay_kept(const Message& message) {
  const std::uint64_t bytes = message.bytes + message_overhead_bytes;
  repay(borrowed_bytes_ == 0 ? bytes : bytes - recover_loan(bytes));
}

void Peer::repay(std::uint64_t credit_bytes) {
  const std::uint64_t owed = owed_bytes_ + credit_bytes;
  owed_bytes_ = owed > max_owed_bytes ? 0 : static_cast<std::uint32_t>(owed);
  if (owed > max_owed_bytes) tell({.bytes = owed, .kind = transport::FrameKind::credit});
}

}  // namespace mpid::p2p

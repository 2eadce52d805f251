#include <algorithm>

#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/peer.hpp"

namespace mpid::p2p {
namespace {

// Other frames wait behind one, but frames that are shorter than a socket's buffers slow TCP by a fifth.
constexpr std::uint64_t max_data_frame_bytes = 16 << 20;

// The sends that wait for an answer to an offer or a retraction. Numbers start at 1.
class Offers {
 public:
  std::uint32_t add(Send& send) {
    if (free_.empty()) {
      sends_.push_back(&send);
      return static_cast<std::uint32_t>(sends_.size());
    }
    const std::uint32_t number = free_.back();
    free_.pop_back();
    sends_[number - 1] = &send;
    return number;
  }

  Send& at(std::uint32_t number) const { return *sends_[number - 1]; }
  Send& take(std::uint32_t number) {
    free_.push_back(number);
    return at(number);
  }

 private:
  std::vector<Send*> sends_;
  std::vector<std::uint32_t> free_;
};

Offers& offers() {
  static Offers& all = *new Offers;
  return all;
}

}  // namespace

// A process that all others flood keeps about 64 MiB. But two messages of the largest size always fit.
std::uint64_t Peer::first_credit_bytes() {
  const wire::Welcome& welcome = engine.launcher->welcome;
  const std::uint64_t share = std::min<std::uint64_t>((64 << 20) / welcome.node_of_rank.size(), 1 << 20);
  return std::max(share, 2 * (welcome.eager_limit_bytes + message_overhead_bytes)) + max_owed_bytes;
}

Peer::Peer(transport::ProcessIndex process)
    : channel_(engine.transports->open_channel(process, *this)),
      process_(process),
      on_same_node_(engine.transports->local_rank_of(process)),
      credit_bytes_(first_credit_bytes()) {
  const std::uint64_t limit = engine.launcher->welcome.eager_limit_bytes;
  eager_below_ = limit == 0 ? 0 : limit + 1;
}

void Peer::send(Send& send) {
  unannounced_.push_back(send);
  pump();
}

void Peer::retract(Send& send) {
  if (send.step_ == Send::Step::retracting) return;
  if (send.step_ == Send::Step::queued) {
    unannounced_.remove(send);
    send.step_ = Send::Step::settled;
    send.status.cancelled = true;
    return send.complete();
  }
  const bool eager = send.step_ == Send::Step::eager;
  if (eager) {
    send.reset();
    send.offer_ = offers().add(send);
    ++open_offers_;
    if (frame_owner_ == &send) frame_owner_ = nullptr;  // the answer, which comes later, completes it instead
  }
  send.step_ = Send::Step::retracting;
  const Envelope& envelope = send.envelope_;
  tell({envelope.context, envelope.source, envelope.tag, send.serial_, send.offer_,
        eager ? transport::FrameKind::retract_eager : transport::FrameKind::retract_offer});
}

void Peer::tell(const transport::FrameHeader& header) {
  ++other_frames_sent_;
  if (!busy_ && channel_.try_write(header, {})) return;
  notices_.push_back(header);
  pump();
}

// A frame to ourselves arrives inside write(), and may queue another.
bool Peer::pump() {
  if (pumping_) return false;
  pumping_ = busy_ = true;
  bool wrote = false;
  while (has_frame_ || choose_frame()) {
    const std::uint64_t before = frame_.written;
    has_frame_ = !channel_.write(frame_);
    wrote |= !has_frame_ || frame_.written != before;
    if (has_frame_) break;
    finish_frame();
  }
  pumping_ = false;
  busy_ = has_frame_;
  const bool listed = blocked_link_.next != nullptr;
  if (busy_ && !listed) blocked_peers.push_back(*this);
  if (!busy_ && listed) blocked_peers.remove(*this);
  return wrote;
}

bool Peer::choose_frame() {
  frame_owner_ = nullptr;
  if (next_notice_ < notices_.size()) {
    frame_ = {notices_[next_notice_++]};
    if (next_notice_ == notices_.size()) {
      notices_.clear();
      next_notice_ = 0;
    }
  } else if (Send* send = unannounced_.first()) {
    announce(*send);
  } else if (Send* accepted = accepted_.first()) {
    choose_data(*accepted);
  } else {
    return false;
  }
  return true;
}

void Peer::announce(Send& send) {
  unannounced_.remove(send);
  const Envelope& envelope = send.envelope_;
  const std::uint64_t bytes = send.data_.bytes;
  send.serial_ = messages_sent_ + 1;
  if (send.mode_ == SendMode::standard && may_send_eagerly(bytes)) {
    send.step_ = Send::Step::eager;
    frame_ = {eager_header(envelope, bytes), send.data_};
    frame_owner_ = &send;
    charge(bytes);
    return;
  }
  send.step_ = Send::Step::offered;
  send.offer_ = offers().add(send);
  ++open_offers_;
  const bool starved = send.mode_ == SendMode::standard && bytes < eager_below_;
  frame_ = {{envelope.context, envelope.source, envelope.tag, bytes, send.offer_,
             starved ? transport::FrameKind::starved_offer : transport::FrameKind::offer}};
  if (const transport::RemoteAddress source = reveal(send); source.address != 0) {
    notices_.push_back(frame_.header);
    ++other_frames_sent_;
    frame_ = {{.context = source.address, .number = source.key, .kind = transport::FrameKind::source}};
  }
  count_sent(bytes);
  ++counters.rendezvous_sent;
}

// Where the receiver may read an offered message itself, if it may.
transport::RemoteAddress Peer::reveal(const Send& send) {
  const Buffer& data = send.data_;
  if (data.bytes < least_direct_bytes || data.layout != nullptr) return {};
  if (on_same_node_) return {reinterpret_cast<std::uintptr_t>(data.base)};
  return rdma_ != nullptr ? rdma_->lend(send.offer_, {data.base, data.bytes}) : transport::RemoteAddress{};
}

void Peer::choose_data(Send& send) {
  const std::uint64_t left = send.data_.bytes - send.sent_bytes_;
  const std::uint64_t target = std::exchange(send.target_address_, 0);
  if (target != 0 && channel_.reaches_memory() && channel_.write_memory({send.data_.base, left}, target)) {
    frame_ = {{.bytes = left, .kind = transport::FrameKind::placed}};
  } else {
    frame_ = {{.bytes = std::min(left, max_data_frame_bytes), .kind = transport::FrameKind::data},
              send.data_,
              send.sent_bytes_};
  }
  ++other_frames_sent_;
  frame_owner_ = &send;
}

void Peer::finish_frame() {
  if (frame_owner_ == nullptr) return;
  Send& send = *frame_owner_;
  send.sent_bytes_ += frame_.header.bytes;
  if (send.sent_bytes_ < send.data_.bytes) return;
  if (frame_.header.kind != transport::FrameKind::eager) accepted_.remove(send);
  if (send.step_ != Send::Step::partly_accepted) send.complete();
}

void Peer::on_accept(const transport::FrameHeader& header) {
  if (rdma_ != nullptr) rdma_->take_back(header.number);
  const bool last = header.kind == transport::FrameKind::accept;
  Send& send = last ? offers().take(header.number) : offers().at(header.number);
  if (last) --open_offers_;
  const bool first = send.step_ != Send::Step::partly_accepted;
  send.step_ = last ? Send::Step::settled : Send::Step::partly_accepted;
  send.data_.bytes = header.bytes;
  if (first) send.target_address_ = header.context;
  if (send.link_.next != nullptr) return;
  if (!first && send.sent_bytes_ == header.bytes) return send.complete();
  accepted_.push_back(send);
  pump();
}

void Peer::on_offer_ended(std::uint32_t number, bool cancelled) {
  if (rdma_ != nullptr) rdma_->take_back(number);
  Send& send = offers().take(number);
  --open_offers_;
  send.step_ = Send::Step::settled;
  send.status.cancelled = cancelled;
  send.complete();
}

bool Peer::retry_blocked() {
  bool wrote = false;
  for (Peer* peer = blocked_peers.first(); peer != nullptr;) {
    Peer* next = blocked_peers.after(*peer);
    wrote |= peer->pump();
    peer = next;
  }
  return wrote;
}

void Peer::wake_when_writable() {
  for (Peer* peer = blocked_peers.first(); peer != nullptr; peer = blocked_peers.after(*peer)) {
    peer->channel_.wake_when_writable();
  }
}

}  // namespace mpid::p2p

// Our end of the protocol (frames.hpp) with one other process. It has the eager path, and hands the other frames to its
// parts: Credit, WriteQueue, RendezvousSender, RendezvousReceiver and Loan.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "libmpi/p2p/counters.hpp"
#include "libmpi/p2p/credit.hpp"
#include "libmpi/p2p/matcher.hpp"
#include "libmpi/p2p/rendezvous_receiver.hpp"
#include "libmpi/p2p/rendezvous_sender.hpp"
#include "libmpi/p2p/reserve.hpp"
#include "libmpi/p2p/write_queue.hpp"
#include "libmpi/transport/network.hpp"

namespace mpid::p2p {

// What the peers of one process share. It outlives them.
struct PeerContext {
  struct Settings {
    std::uint64_t initial_credit_bytes = 0;
    std::uint64_t scant_credit_bytes = 0;
    std::uint64_t allowance_bytes = 0;
    std::uint64_t eager_limit_bytes = 0;
    std::uint64_t max_eager_bytes = 0;  // the highest eager_limit that a peer may have
    bool crowded = false;
    void (*on_bad_frame)(transport::ProcessIndex process, const FrameHeader& header,
                         BadFrame why) = nullptr;  // ends us
    void (*on_revocation)(Context context) = [](Context /*context*/) {};
  };

  Settings settings;
  int raised_peers = 0;  // those that started with scant credit, and have been given the rest
  Backlog backlog;
  Reserve reserve;
  Matcher matcher;
};

class Peer final : public transport::FrameSink, WriteQueue::Supplier {
 public:
  Peer(transport::ProcessIndex process, transport::Route route, PeerContext& context);

  // Both processes must call it, before their first frames.
  void start_with_scant_credit() { credit_.start_scant(context_.settings.scant_credit_bytes); }

  // For a process that can map our GPUs' memory, before the first frames.
  void share_gpu_memory(memory::Reader reader) { gpu_reader_ = reader; }

  transport::ProcessIndex process() const { return queue_.process(); }
  transport::RemoteMemory* memory() const { return memory_; }
  const std::uint64_t& bytes_counter() const { return *queue_.channel().bytes_sent; }

  // Sends a standard message if it can leave whole and at once.
  bool try_send(const Buffer& data, const Envelope& envelope) {
    if (!credit_.covers(data.bytes) || data.is_on_gpu() || screen(envelope) != ErrorCode::success ||
        !queue_.try_write(eager_frame(envelope, data.bytes), data))
      return false;
    credit_.spend(data.bytes);
    count_sent(data.bytes);
    return true;
  }
  // The same, and it completes `send`.
  bool try_start(Send& send, const Buffer& data, const Envelope& envelope) {
    if (!try_send(data, envelope)) return false;
    send.peer_ = this;
    send.envelope_ = envelope;
    send.step_ = Send::Step::eager;
    send.serial_ = messages_sent_;
    send.complete();
    return true;
  }
  // Sends any message, after those that wait already.
  void start(Send& send, const Buffer& data, const Envelope& envelope, SendMode mode);
  void retract(Send& send);
  bool lacks_credit_for(std::uint64_t bytes) const {
    return !queue_.is_busy() && credit_.is_within_limit(bytes) && !credit_.covers(bytes);
  }

  // For one of this peer's kept messages, which has been taken out of the matcher.
  void deliver(Message& message, Receive& receive);

  // peer_interruptions.cpp
  void lose();  // fails all that waits for the process, and ignores whatever still comes from it
  bool is_lost() const { return queue_.is_closed(); }
  void screen_sends();
  void discard(Message& message);  // a kept one that no receive will want, unless its sender still needs it
  void announce_revocation(Context context) { queue_.post(frame::Revocation{context}); }

  // For the proof of a deadlock. Once both sides are settled, equal counts mean that nothing is on its way.
  bool is_settled() const { return !queue_.is_busy() && left() == 0; }
  std::uint64_t frames_sent() const { return messages_sent_ + queue_.control_frames(); }
  std::uint64_t frames_received() const { return messages_received_ + control_frames_received_; }

  bool is_idle() const { return !queue_.is_busy() && kept_messages_ == 0; }  // no message or write refers to it

 private:
  // The parts that only offers need. A rank may have thousands of peers, so they are made on first use.
  struct Rendezvous {
    Rendezvous(WriteQueue& queue, transport::RemoteMemory* memory, std::optional<memory::Reader> gpu_reader,
               PeerContext& context, std::uint64_t credit_bytes)
        : sender(queue, memory, gpu_reader),
          receiver(queue, memory, gpu_reader, {sender, context.matcher, context.settings.crowded}),
          loan(context.reserve, receiver, queue, credit_bytes) {}

    RendezvousSender sender;
    RendezvousReceiver receiver;
    Loan loan;
    OfferSource source;  // for the next offer that arrives
  };

  Rendezvous& rendezvous();
  ErrorCode screen(const Envelope& envelope) const {
    if (context_.matcher.screen == nullptr) [[likely]]
      return ErrorCode::success;
    return context_.matcher.screen(envelope, Direction::out);
  }
  frame::Eager eager_frame(const Envelope& envelope, std::uint64_t bytes) const {
    return {bytes, envelope, credit_.owed_bytes()};
  }
  void count_sent(std::uint64_t bytes) {
    ++messages_sent_;
    ++counters.messages_sent;
    counters.bytes_sent += bytes;
    *queue_.channel().bytes_sent += bytes;
  }

  // peer_sending.cpp
  void supply_frame() override;
  bool copy_from_gpu(Send& send);
  void on_frame_written() override;

  // peer_receiving.cpp
  void on_header(const FrameHeader& header) override;
  void on_payload_end() override;
  void dispatch(const FrameHeader& header);
  void on(const frame::Eager& eager);
  void on(const frame::Source& source) { rendezvous().source.memory = source.data; }
  void on(const frame::GpuSource& source);
  void on(const frame::Offer& offer) { match_offer(offer); }
  void on(const frame::StarvedOffer& offer);
  void on(const frame::OfferWithData& offer);
  void on(const frame::Data& data);
  void on(const frame::Placed& placed) { rendezvous().receiver.on(placed); }
  void on(const frame::Spoiled& spoiled) { rendezvous().receiver.on(spoiled); }
  void on(const frame::CreditReturn& credit) { credit_.regain(credit.bytes); }
  void on(const frame::RetractOffer& retraction);
  void on(const frame::RetractEager& retraction);
  void on(const frame::Revocation& revocation) { context_.settings.on_revocation(revocation.context); }
  template <class Answer>
  void on(const Answer& answer) {
    rendezvous().sender.on(answer);
  }
  KeptOffer* match_offer(const frame::Offer& offer);
  [[gnu::cold]] void land_on_host(std::uint64_t bytes);
  void keep(const Ref<Message>& message, const Envelope& envelope);
  void keep_with_data(std::uint64_t bytes, const Envelope& envelope);
  void finish(Receive& receive, const Message& message);
  void redirect(Message& message, const Receive& receive);
  void check_eager_size(std::uint64_t bytes) const;
  bool drop(const frame::RetractOffer& retraction);
  void raise_credit();
  void repay(std::uint64_t credit_bytes);
  void repay_kept(const Message& message);

  // What the eager path uses comes first.
  PeerContext& context_;
  Credit credit_;
  std::uint64_t messages_sent_ = 0;
  std::uint64_t messages_received_ = 0;
  Receive* receiving_ = nullptr;         // is done once the payload under way has arrived
  Ref<Message> arriving_;                // gets that payload, if it had no receive or one on a GPU
  std::optional<OfferId> waiting_send_;  // if that payload is an offer's
  WriteQueue queue_;

  List<Send, &Send::link_> waiting_sends_;  // for the channel
  Send* writing_eagerly_ = nullptr;
  std::unique_ptr<std::byte[]> copy_from_gpu_;  // of its data
  std::uint64_t kept_messages_ = 0;
  std::uint64_t control_frames_received_ = 0;
  bool is_slow_;
  std::optional<memory::Reader> gpu_reader_;
  transport::RemoteMemory* memory_;
  std::unique_ptr<Rendezvous> rendezvous_;
};

}  // namespace mpid::p2p

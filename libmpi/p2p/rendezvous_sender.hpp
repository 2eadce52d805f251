// The sender's side of the rendezvous protocol (frames.hpp) with one peer: the sends that wait for its answer, or that
// still have data to give it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "libmpi/p2p/request.hpp"
#include "libmpi/p2p/write_queue.hpp"
#include "libmpi/support/pooled.hpp"

namespace mpid::p2p {

class RendezvousSender {
 public:
  RendezvousSender(WriteQueue& queue, transport::RemoteMemory* memory) : queue_(queue), memory_(memory) {}

  struct Opening {
    OfferId id;
    transport::OutgoingFrame first_frame;
  };
  // Starts a send from within WriteQueue::Supplier::next_frame(). The request is completed when the data has left.
  Opening offer(Request& request, const Buffer& data, const Envelope& envelope, bool is_starved);

  // Both complete the request when the peer has answered. The first does nothing if it is too late.
  void retract_offer(const Request& request, const frame::RetractOffer& retraction);
  void retract_eager(Request& request, Serial serial, const Envelope& envelope);

  // For the write queue: the data of the accepted offers, in the order of their answers.
  std::optional<transport::OutgoingFrame> next_frame();
  void on_frame_written();

  // These throw BadFrame.
  void on(const frame::AcceptPart& accept);
  void on(const frame::Accept& accept);
  void on(const frame::Fetched& fetched);
  void on(const frame::Retracted& retracted);

  bool awaits_answer() const { return unanswered_ > 0; }

 private:
  enum class Stage : std::uint8_t { offered, partly_accepted, accepted, retracting_eager };

  struct Entry final : Pooled<Entry> {
    Entry(Request& request, OfferId id, Stage stage) : request(request), id(id), stage(stage) {}

    Request& request;
    OfferId id;
    Stage stage;
    bool is_retracting = false;
    Buffer data;
    transport::Region region;
    std::uint64_t accepted_bytes = 0;
    std::uint64_t sent_bytes = 0;
    std::uint64_t target_address = 0;  // where we may write the accepted bytes ourselves
    Link<Entry> link;
  };

  Entry& add(Request& request, Stage stage);
  Entry* find(OfferId id) const;
  Entry& answered(OfferId id) const;
  transport::Region expose(const Buffer& data) const;
  void accept(Entry& entry, std::uint64_t bytes);
  void send_data(Entry& entry);
  bool write_directly(Entry& entry, std::uint64_t bytes) const;
  void complete(Entry& entry);

  WriteQueue& queue_;
  transport::RemoteMemory* memory_;
  std::vector<std::unique_ptr<Entry>> entries_;  // by id - 1
  std::vector<OfferId> free_ids_;
  List<Entry, &Entry::link> with_data_;
  std::uint64_t writing_bytes_ = 0;  // of the first of those, in the frame under way
  std::uint32_t unanswered_ = 0;
  bool is_writing_ = false;
};

}  // namespace mpid::p2p

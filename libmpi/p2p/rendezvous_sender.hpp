// The sender's side of the rendezvous protocol (frames.hpp) with one peer: the sends that wait for its answer, or that
// still have data to give it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "libmpi/memory/sharing.hpp"
#include "libmpi/memory/staging.hpp"
#include "libmpi/p2p/request.hpp"
#include "libmpi/p2p/write_queue.hpp"
#include "libmpi/support/fifo.hpp"

namespace mpid::p2p {

class RendezvousSender {
 public:
  RendezvousSender(WriteQueue& queue, transport::RemoteMemory* memory, std::optional<memory::Reader> gpu_reader)
      : queue_(queue), memory_(memory), gpu_reader_(gpu_reader) {}

  // These four are for WriteQueue::Supplier. An offer's request is completed when its data has left. The data of the
  // accepted offers goes in the order of their answers.
  OfferId supply_offer(Request& request, const Buffer& data, const Envelope& envelope, bool is_starved);
  OfferId supply_offer_with_data(Request& request, const Buffer& data, const Envelope& envelope);
  void supply_data();
  void on_frame_written();

  // Both complete the request when the peer has answered. The first does nothing if it is too late.
  // With `why`, a request that is retracted fails, and does not count as cancelled.
  void retract_offer(const Request& request, const frame::RetractOffer& retraction, ErrorCode why = ErrorCode::success);
  void retract_eager(Request& request, Serial serial, const Envelope& envelope);

  std::vector<Request*> unanswered_offers() const;
  void fail_all();  // the peer is lost

  // These throw BadFrame.
  void on(const frame::AcceptPart& accept);
  void on(const frame::Accept& accept);
  void on(const frame::Fetched& fetched);
  void on(const frame::Retracted& retracted);

  bool awaits_answer() const { return unanswered_ > 0; }
  std::uint64_t bytes_ahead() const { return bytes_ahead_; }  // sent with offers that are not complete

 private:
  enum class Stage : std::uint8_t { offered, partly_accepted, accepted, retracting_eager };

  struct Entry {
    Request* request = nullptr;  // null while the id is free
    Stage stage{};
    bool is_retracting = false;
    bool has_data_queued = false;
    bool is_exposed = false;
    bool has_sent_ahead = false;
    ErrorCode why_retracted{};
    std::uint32_t max_frame_bytes = 0;
    Buffer data;
    std::unique_ptr<transport::Region::Pin> pin;
    std::uint64_t accepted_bytes = 0;
    std::uint64_t sent_bytes = 0;
    std::uint64_t target_address = 0;  // where we may write the accepted bytes ourselves
  };

  OfferId add(Request& request, Stage stage);
  Entry& answered(OfferId id);
  bool supply_source(Entry& entry);
  bool supply_gpu_source(Entry& entry);
  void supply_from_gpu(OfferId id);
  static void accept(Entry& entry, std::uint64_t bytes);
  void queue_data(OfferId id);
  bool write_directly(Entry& entry, std::uint64_t bytes) const;
  void complete(OfferId id, ErrorCode interruption = ErrorCode::success);

  WriteQueue& queue_;
  transport::RemoteMemory* memory_;
  std::optional<memory::Reader> gpu_reader_;
  std::unique_ptr<memory::Download> download_;  // for the first offer that has data to send
  std::vector<Entry> entries_;                  // by id
  std::vector<OfferId> free_ids_;
  Fifo<OfferId> with_data_;
  std::uint64_t writing_bytes_ = 0;  // of the first of those, in the frame under way
  std::uint64_t bytes_ahead_ = 0;
  std::optional<OfferId> writing_ahead_;
  std::uint32_t unanswered_ = 0;
  bool is_writing_ = false;
};

}  // namespace mpid::p2p

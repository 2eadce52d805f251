// The receiver's side of the rendezvous protocol (frames.hpp) with one peer: how the data of each matched offer is to
// travel, and the receives that wait for it.
#pragma once

#include <cstdint>

#include "libmpi/p2p/matcher.hpp"
#include "libmpi/p2p/rendezvous_sender.hpp"
#include "libmpi/p2p/transfer.hpp"
#include "libmpi/p2p/write_queue.hpp"

namespace mpid::p2p {

class RendezvousReceiver {
 public:
  // The choice of a way depends on what else is going on: on our own offers to that peer, on all other messages, and on
  // whether ranks share cores.
  struct Load {
    const RendezvousSender& own_offers;
    const Matcher& matcher;
    bool crowded = false;
  };

  RendezvousReceiver(WriteQueue& queue, transport::RemoteMemory* memory, std::optional<memory::Reader> gpu_reader,
                     Load load)
      : queue_(queue), memory_(memory), gpu_reader_(gpu_reader), load_(load) {}

  // For a receive that has matched the offer.
  void accept(Receive& receive, OfferId offer, const OfferSource& from);

  // For a receive that has all the data of the offer.
  void confirm(Receive& receive, OfferId offer);

  void fail_all();  // the peer is lost

  // Where the payload of a Data frame belongs.
  struct Landing {
    Buffer into;
    std::uint64_t offset = 0;
    bool past_cache = false;
    Receive* completed = nullptr;  // to be finished when the payload has arrived
  };
  // These throw BadFrame.
  Landing on(const frame::Data& data);
  void on(const frame::Placed& placed);
  void on(const frame::Spoiled& spoiled);
  void on_data_end();  // unless the Landing has named a receive

 private:
  // A receive whose sender has data to send.
  struct Entry {
    Receive* receive = nullptr;
    OfferId offer = 0;
    bool may_be_placed = false;
    std::uint64_t awaited_bytes = 0;
    std::uint64_t received_bytes = 0;
  };

  void accept_for_gpu(Receive& receive, OfferId offer, const OfferSource& from);
  Buffer room_for_gpu(Entry& entry, std::uint64_t bytes);
  void read_all(Receive& receive, OfferId offer, transport::RemoteAddress source);
  void read_second_half(Receive& receive, OfferId offer, transport::RemoteAddress source);
  void ask_for_data(Receive& receive, OfferId offer, std::uint64_t bytes, bool may_be_placed = false);
  Entry& awaiting(const frame::Data& data);

  WriteQueue& queue_;
  transport::RemoteMemory* memory_;
  std::optional<memory::Reader> gpu_reader_;
  Load load_;
  std::unique_ptr<memory::Upload> upload_;  // for the first entry, unless its GPU has failed
  Fifo<Entry> entries_;
  const std::byte* last_target_ = nullptr;
  bool streaming_ = false;  // so much is on its way that none of it would stay in the cache
};

}  // namespace mpid::p2p

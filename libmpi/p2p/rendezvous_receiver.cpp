#include "libmpi/p2p/rendezvous_receiver.hpp"

#include <bit>
#include <utility>

#include "libmpi/p2p/gpu_reads.hpp"
#include "libmpi/support/memcheck.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::p2p {
namespace {

using Copier = transport::RemoteMemory::Copier;

Buffer matched_part(const Receive& receive) {
  return {receive.buffer().base, receive.status.bytes, receive.buffer().layout};
}

}  // namespace

void RendezvousReceiver::accept(Receive& receive, OfferId offer, const OfferSource& from) {
  if (queue_.is_closed()) return receive.interrupt(ErrorCode::proc_failed);
  const Buffer into = matched_part(receive);
  if (into.is_on_gpu()) return accept_for_gpu(receive, offer, from);
  const transport::RemoteAddress source = from.memory;
  const bool is_long = memory_ != nullptr && into.bytes >= memory_->min_message_bytes && into.layout == nullptr;
  const bool by_processor = is_long && memory_->copier == Copier::processor;
  const std::uint64_t messages = 1 + load_.matcher.posted_receives + load_.matcher.unexpected_messages;
  // The sender of several messages is not waiting yet when the first arrives, so that says something only of a lone
  // one.
  const bool sender_is_away = by_processor && messages == 1 && entries_.empty() &&
                              into.bytes >= tuning.rendezvous.min_bytes_to_watch_sender &&
                              !memory_->is_waiting(queue_.process());
  const bool sender_is_busy = sender_is_away || load_.own_offers.awaits_answer();  // or is about to copy our data

  // Two copies past the cache, one by each rank, beat one by the kernel if the sender has a core and the time for it.
  // The other messages are taken to be as long as this one. A buffer that gets one after another stays in the cache.
  const bool is_reused = std::exchange(last_target_, into.base) == into.base;
  if (entries_.empty()) streaming_ = false;
  streaming_ |= by_processor && !load_.crowded && !sender_is_busy && !is_reused &&
                messages >= tuning.rendezvous.min_streamed_bytes / into.bytes;

  // A slow read is avoided only for a lone message. Among others, its frames would delay the sender's halves of theirs.
  const bool reads = is_long && source && !streaming_ &&
                     !(messages == 1 && memory_->is_slow_between(into.base, source)) &&
                     memory_->reaches(queue_.process());
  if (!reads) {
    ask_for_data(receive, offer, into.bytes);
  } else if (by_processor && !sender_is_busy) {
    read_second_half(receive, offer, source);
  } else {
    read_all(receive, offer, source);
  }
}

void RendezvousReceiver::accept_for_gpu(Receive& receive, OfferId offer, const OfferSource& from) {
  const Buffer into = matched_part(receive);
  if (!from.gpu || into.bytes == 0) return ask_for_data(receive, offer, into.bytes);
  const auto source = std::bit_cast<memory::SharedAddress>(*from.gpu);
  if (gpu_reader_ == memory::Reader::this_process) {
    receive.attempt([&] { memory::read_own(into, source); });
    return confirm(receive, offer);
  }
  if (!start_gpu_read(into, source, queue_.process(), receive, [this, &receive, offer] { confirm(receive, offer); }))
    ask_for_data(receive, offer, into.bytes);
}

// The program may leave MPI once the receive is done, and a queued Fetched would then keep the sender waiting. So if
// that frame cannot leave at once, the receive waits for an empty Data frame instead.
void RendezvousReceiver::confirm(Receive& receive, OfferId offer) {
  queue_.try_write(frame::Fetched{offer}) ? receive.finish() : ask_for_data(receive, offer, 0);
}

void RendezvousReceiver::read_all(Receive& receive, OfferId offer, transport::RemoteAddress source) {
  memory_->read(queue_.process(), matched_part(receive), source, [this, &receive, offer](bool succeeded) {
    succeeded ? confirm(receive, offer) : ask_for_data(receive, offer, receive.status.bytes);
  });
}

void RendezvousReceiver::read_second_half(Receive& receive, OfferId offer, transport::RemoteAddress source) {
  const Buffer into = matched_part(receive);
  const std::uint64_t half = into.bytes / 2 / transport::piece_alignment * transport::piece_alignment;
  const transport::Region target =
      memory_->expose({into.base, into.bytes}, transport::RemoteMemory::Rights::read_and_write);
  queue_.post(frame::AcceptPart{half, offer, target.start.address});
  bool has_read = false;
  memory_->read(queue_.process(), {into.base + half, into.bytes - half}, source + half,
                [&](bool succeeded) { has_read = succeeded; });
  ask_for_data(receive, offer, has_read ? half : into.bytes, true);
}

void RendezvousReceiver::ask_for_data(Receive& receive, OfferId offer, std::uint64_t bytes, bool may_be_placed) {
  if (queue_.is_closed()) return bytes == 0 ? receive.finish() : receive.interrupt(ErrorCode::proc_failed);
  entries_.push_back({&receive, offer, may_be_placed, bytes});
  const auto max_frame_bytes = static_cast<std::uint32_t>(receive.buffer().is_on_gpu() ? tuning.gpu.piece_bytes : 0);
  queue_.post(frame::Accept{bytes, offer, max_frame_bytes});
}

void RendezvousReceiver::fail_all() {
  upload_.reset();
  for (; !entries_.empty(); entries_.pop_front()) entries_.front().receive->interrupt(ErrorCode::proc_failed);
}

// Data comes in the order of our answers.
RendezvousReceiver::Entry& RendezvousReceiver::awaiting(const frame::Data& data) {
  if (entries_.empty() || entries_.front().offer != data.offer) throw BadFrame{"that offer's data is not the next due"};
  Entry& entry = entries_.front();
  if (data.bytes > entry.awaited_bytes - entry.received_bytes) throw BadFrame{"it has more than was accepted"};
  return entry;
}

RendezvousReceiver::Landing RendezvousReceiver::on(const frame::Data& data) {
  Entry& entry = awaiting(data);
  const bool is_for_gpu = entry.receive->buffer().is_on_gpu();
  Landing landing = is_for_gpu ? Landing{room_for_gpu(entry, data.bytes)}
                               : Landing{entry.receive->buffer(), entry.received_bytes, streaming_};
  entry.may_be_placed = false;
  entry.received_bytes += data.bytes;
  if (entry.received_bytes < entry.awaited_bytes) {
    if (entry.received_bytes % transport::piece_alignment != 0)
      throw BadFrame{"its size is no multiple of 64 bytes, and more follow"};
    return landing;
  }
  if (is_for_gpu) return landing;
  landing.completed = entry.receive;
  entries_.pop_front();
  return landing;
}

// After an error of our GPU the rest is dropped.
Buffer RendezvousReceiver::room_for_gpu(Entry& entry, std::uint64_t bytes) {
  if (bytes > tuning.gpu.piece_bytes) throw BadFrame{"it is longer than was asked for"};
  Buffer room;
  const bool has_room =
      entry.awaited_bytes != 0 && entry.receive->status.error == ErrorCode::success && entry.receive->attempt([&] {
        if (!upload_) upload_ = std::make_unique<memory::Upload>(entry.receive->buffer(), entry.awaited_bytes);
        room = upload_->room_for(bytes);
      });
  if (!has_room) upload_.reset();
  return room;
}

void RendezvousReceiver::on_data_end() {
  if (entries_.empty() || !entries_.front().receive->buffer().is_on_gpu()) return;
  const Entry entry = entries_.front();
  if (upload_) entry.receive->attempt([&] { upload_->take_piece(); });
  if (entry.received_bytes < entry.awaited_bytes) return;
  upload_.reset();
  entries_.pop_front();
  entry.receive->finish();
}

void RendezvousReceiver::on(const frame::Spoiled& spoiled) {
  Receive& receive = *awaiting({0, spoiled.offer}).receive;
  upload_.reset();
  entries_.pop_front();
  receive.spoil();
}

void RendezvousReceiver::on(const frame::Placed& placed) {
  if (!awaiting(placed).may_be_placed) throw BadFrame{"that data could not have been written directly"};
  const Landing landing = on(static_cast<const frame::Data&>(placed));
  mark_as_written(landing.into.base, placed.bytes);
  if (landing.completed != nullptr) landing.completed->finish();
}

}  // namespace mpid::p2p

#include "libmpi/p2p/rendezvous_sender.hpp"

#include <algorithm>
#include <utility>

#include "libmpi/support/tuning.hpp"

namespace mpid::p2p {

using Copier = transport::RemoteMemory::Copier;

RendezvousSender::Opening RendezvousSender::offer(Request& request, const Buffer& data, const Envelope& envelope,
                                                  bool is_starved) {
  Entry& entry = add(request, Stage::offered);
  entry.data = data;
  entry.region = expose(data);
  const auto open = [&](const auto& offer) -> Opening {
    if (!entry.region.start) return {entry.id, queue_.prepare(offer)};
    const transport::OutgoingFrame source = queue_.prepare(frame::Source{entry.region.start});
    queue_.post(offer);
    return {entry.id, source};
  };
  const frame::Offer offer{data.bytes, envelope, entry.id};
  return is_starved ? open(frame::StarvedOffer{offer}) : open(offer);
}

// Exposing memory to a device is costly, so it is done only for a peer that can use it.
transport::Region RendezvousSender::expose(const Buffer& data) const {
  if (memory_ == nullptr || data.bytes < memory_->min_message_bytes || data.layout != nullptr) return {};
  if (memory_->copier == Copier::device && !memory_->reaches(queue_.process())) return {};
  return memory_->expose({data.base, data.bytes}, transport::RemoteMemory::Rights::read);
}

void RendezvousSender::retract_offer(const Request& request, const frame::RetractOffer& retraction) {
  Entry* entry = find(retraction.id);
  if (entry == nullptr || &entry->request != &request || entry->stage != Stage::offered) return;
  entry->is_retracting = true;
  queue_.post(retraction);
}

void RendezvousSender::retract_eager(Request& request, Serial serial, const Envelope& envelope) {
  Entry& entry = add(request, Stage::retracting_eager);
  entry.is_retracting = true;
  queue_.post(frame::RetractEager{{serial, envelope, entry.id}});
}

void RendezvousSender::on(const frame::AcceptPart& part) {
  Entry& entry = answered(part.offer);
  if (entry.stage != Stage::offered || !entry.region.start || memory_->copier != Copier::processor) {
    throw BadFrame{"it accepts a part of an offer that cannot be split"};
  }
  accept(entry, part.bytes);
  entry.stage = Stage::partly_accepted;
  entry.target_address = part.target_address;
  send_data(entry);
}

void RendezvousSender::on(const frame::Accept& last) {
  Entry& entry = answered(last.offer);
  if (entry.stage == Stage::retracting_eager) throw BadFrame{"it accepts an eager message"};
  accept(entry, last.bytes);
  const bool has_sent_part = entry.stage == Stage::partly_accepted && !entry.link.is_linked();
  entry.stage = Stage::accepted;
  entry.region = {};
  --unanswered_;
  has_sent_part&& entry.sent_bytes == last.bytes ? complete(entry) : send_data(entry);
}

void RendezvousSender::on(const frame::Fetched& fetched) {
  Entry& entry = answered(fetched.offer);
  if (entry.stage != Stage::offered || !entry.region.start) throw BadFrame{"that offer could not have been read"};
  complete(entry);
}

void RendezvousSender::on(const frame::Retracted& retracted) {
  Entry& entry = answered(retracted.offer);
  const bool fits = entry.stage == Stage::retracting_eager || (entry.stage == Stage::offered && retracted.cancelled);
  if (!entry.is_retracting || !fits) throw BadFrame{"that send is not being cancelled"};
  entry.request.status.cancelled = retracted.cancelled != 0;
  complete(entry);
}

void RendezvousSender::accept(Entry& entry, std::uint64_t bytes) {
  if (bytes > entry.data.bytes) throw BadFrame{"it accepts more than was offered"};
  if (bytes < entry.accepted_bytes) throw BadFrame{"it accepts less than before"};
  entry.accepted_bytes = bytes;
}

void RendezvousSender::send_data(Entry& entry) {
  if (entry.link.is_linked()) return;
  with_data_.push_back(entry);
  queue_.flush();
}

std::optional<transport::OutgoingFrame> RendezvousSender::next_frame() {
  MPID_ASSERT(!is_writing_);
  Entry* entry = with_data_.first();
  if (entry == nullptr) return std::nullopt;
  is_writing_ = true;
  writing_bytes_ = entry->accepted_bytes - entry->sent_bytes;
  if (write_directly(*entry, writing_bytes_)) return queue_.prepare(frame::Placed{{writing_bytes_, entry->id}});
  writing_bytes_ = std::min(writing_bytes_, tuning.rendezvous.max_data_frame_bytes);
  return queue_.prepare(frame::Data{writing_bytes_, entry->id}, entry->data, entry->sent_bytes);
}

// It is tried once, for the message's first bytes.
bool RendezvousSender::write_directly(Entry& entry, std::uint64_t bytes) const {
  const transport::RemoteAddress target{std::exchange(entry.target_address, 0)};
  if (!target || bytes == 0 || !memory_->reaches(queue_.process())) return false;
  MPID_ASSERT(entry.sent_bytes == 0 && memory_->copier == Copier::processor);
  bool written = false;
  memory_->write(queue_.process(), {entry.data.base, bytes}, target, [&](bool succeeded) { written = succeeded; });
  return written;
}

void RendezvousSender::on_frame_written() {
  if (!std::exchange(is_writing_, false)) return;
  Entry& entry = *with_data_.first();
  entry.sent_bytes += writing_bytes_;
  MPID_ASSERT(entry.sent_bytes <= entry.accepted_bytes);
  if (entry.sent_bytes < entry.accepted_bytes) return;
  with_data_.remove(entry);
  if (entry.stage == Stage::accepted) complete(entry);
}

RendezvousSender::Entry& RendezvousSender::add(Request& request, Stage stage) {
  if (free_ids_.empty()) {
    entries_.emplace_back();
    free_ids_.push_back(static_cast<OfferId>(entries_.size()));
  }
  const OfferId id = free_ids_.back();
  free_ids_.pop_back();
  ++unanswered_;
  return *(entries_[id - 1] = std::make_unique<Entry>(request, id, stage));
}

RendezvousSender::Entry* RendezvousSender::find(OfferId id) const {
  return id >= 1 && id <= entries_.size() ? entries_[id - 1].get() : nullptr;
}

RendezvousSender::Entry& RendezvousSender::answered(OfferId id) const {
  Entry* entry = find(id);
  if (entry == nullptr || entry->stage == Stage::accepted) throw BadFrame{"no such offer waits for an answer"};
  return *entry;
}

void RendezvousSender::complete(Entry& entry) {
  MPID_ASSERT(!entry.link.is_linked());
  if (entry.stage != Stage::accepted) --unanswered_;
  entry.request.complete();
  free_ids_.push_back(entry.id);
  entries_[entry.id - 1].reset();
}

}  // namespace mpid::p2p

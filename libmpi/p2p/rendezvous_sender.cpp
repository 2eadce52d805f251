#include "libmpi/p2p/rendezvous_sender.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "libmpi/support/tuning.hpp"

namespace mpid::p2p {

namespace {

using Copier = transport::RemoteMemory::Copier;

constexpr std::size_t max_idle_entries = 8192;  // a larger table is freed once its flood of sends is over

struct PackedOnGpu final : transport::Region::Pin {
  explicit PackedOnGpu(memory::Block block) : block(std::move(block)) {}
  memory::Block block;
};

}  // namespace

OfferId RendezvousSender::supply_offer(Request& request, const Buffer& data, const Envelope& envelope,
                                       bool is_starved) {
  const OfferId id = add(request, Stage::offered);
  Entry& entry = entries_[id];
  entry.data = data;
  const bool is_exposed = entry.is_exposed = data.is_on_gpu() ? supply_gpu_source(entry) : supply_source(entry);
  const auto write = [&](const auto& offer) { is_exposed ? queue_.post(offer) : queue_.supply(offer); };
  is_starved ? write(frame::StarvedOffer{{data.bytes, envelope, id}}) : write(frame::Offer{data.bytes, envelope, id});
  return id;
}

OfferId RendezvousSender::supply_offer_with_data(Request& request, const Buffer& data, const Envelope& envelope) {
  const OfferId id = add(request, Stage::offered);
  entries_[id].data = data;
  entries_[id].has_sent_ahead = true;
  bytes_ahead_ += data.bytes;
  writing_ahead_ = id;
  queue_.supply(frame::OfferWithData{{data.bytes, envelope, id}}, data);
  return id;
}

// Exposing memory to a device is costly, so it is done only for a peer that can use it.
bool RendezvousSender::supply_source(Entry& entry) {
  const Buffer& data = entry.data;
  if (memory_ == nullptr || data.bytes < memory_->min_message_bytes || data.layout != nullptr) return false;
  if (memory_->copier == Copier::device && !memory_->reaches(queue_.process())) return false;
  transport::Region region = memory_->expose({data.base, data.bytes}, transport::RemoteMemory::Rights::read);
  entry.pin = std::move(region.pin);
  if (region.start) queue_.supply(frame::Source{region.start});
  return static_cast<bool>(region.start);
}

bool RendezvousSender::supply_gpu_source(Entry& entry) {
  if (!gpu_reader_ || entry.data.bytes < tuning.gpu.min_shared_bytes) return false;
  std::optional<memory::SharedData> shared = memory::share(entry.data, *gpu_reader_);
  if (!shared) return false;
  entry.pin = std::make_unique<PackedOnGpu>(std::move(shared->packed));
  const auto parts = std::bit_cast<GpuSourceParts>(shared->address);
  queue_.supply(frame::GpuSource{0, parts[0]});
  for (std::uint32_t part = 1; part < parts.size(); ++part) queue_.post(frame::GpuSource{part, parts[part]});
  return true;
}

// A finished send still has its id, which may have been given to another.
void RendezvousSender::retract_offer(const Request& request, const frame::RetractOffer& retraction, ErrorCode why) {
  if (retraction.id >= entries_.size()) return;
  Entry& entry = entries_[retraction.id];
  if (entry.request != &request || entry.stage != Stage::offered) return;
  entry.is_retracting = true;
  entry.why_retracted = why;
  queue_.post(retraction);
}

std::vector<Request*> RendezvousSender::unanswered_offers() const {
  std::vector<Request*> requests;
  for (const Entry& entry : entries_) {
    if (entry.request != nullptr && entry.stage == Stage::offered && !entry.is_retracting)
      requests.push_back(entry.request);
  }
  return requests;
}

void RendezvousSender::fail_all() {
  download_.reset();
  for (const Entry& entry : std::exchange(entries_, {})) {
    if (entry.request != nullptr) entry.request->interrupt(ErrorCode::proc_failed);
  }
}

void RendezvousSender::retract_eager(Request& request, Serial serial, const Envelope& envelope) {
  const OfferId id = add(request, Stage::retracting_eager);
  entries_[id].is_retracting = true;
  queue_.post(frame::RetractEager{{serial, envelope, id}});
}

void RendezvousSender::on(const frame::AcceptPart& part) {
  Entry& entry = answered(part.offer);
  if (entry.stage != Stage::offered || !entry.is_exposed || entry.data.is_on_gpu() ||
      memory_->copier != Copier::processor) {
    throw BadFrame{"it accepts a part of an offer that cannot be split"};
  }
  accept(entry, part.bytes);
  entry.stage = Stage::partly_accepted;
  entry.target_address = part.target_address;
  queue_data(part.offer);
}

void RendezvousSender::on(const frame::Accept& last) {
  Entry& entry = answered(last.offer);
  if (entry.stage == Stage::retracting_eager) throw BadFrame{"it accepts an eager message"};
  if (last.max_frame_bytes % transport::piece_alignment != 0) throw BadFrame{"it asks for frames of an odd size"};
  accept(entry, last.bytes);
  entry.max_frame_bytes = last.max_frame_bytes;
  const bool has_sent_part = entry.stage == Stage::partly_accepted && !entry.has_data_queued;
  entry.stage = Stage::accepted;
  entry.pin.reset();
  --unanswered_;
  has_sent_part&& entry.sent_bytes == last.bytes ? complete(last.offer) : queue_data(last.offer);
}

void RendezvousSender::on(const frame::Fetched& fetched) {
  const Entry& entry = answered(fetched.offer);
  if (entry.stage != Stage::offered || !(entry.is_exposed || entry.has_sent_ahead))
    throw BadFrame{"that offer could not have been read"};
  complete(fetched.offer);
}

void RendezvousSender::on(const frame::Retracted& retracted) {
  const Entry& entry = answered(retracted.offer);
  const bool fits = entry.stage == Stage::retracting_eager || (entry.stage == Stage::offered && retracted.cancelled);
  if (!entry.is_retracting || !fits) throw BadFrame{"that send is not being cancelled"};
  entry.request->status.cancelled = retracted.cancelled != 0 && entry.why_retracted == ErrorCode::success;
  complete(retracted.offer, entry.why_retracted);
}

void RendezvousSender::accept(Entry& entry, std::uint64_t bytes) {
  if (bytes > entry.data.bytes) throw BadFrame{"it accepts more than was offered"};
  if (bytes < entry.accepted_bytes) throw BadFrame{"it accepts less than before"};
  entry.accepted_bytes = bytes;
}

// Flushing may add an entry, which moves all of them.
void RendezvousSender::queue_data(OfferId id) {
  if (std::exchange(entries_[id].has_data_queued, true)) return;
  with_data_.push_back(id);
  queue_.flush();
}

void RendezvousSender::supply_data() {
  MPID_ASSERT(!is_writing_);
  if (with_data_.empty()) return;
  const OfferId id = with_data_.front();
  Entry& entry = entries_[id];
  is_writing_ = true;
  writing_bytes_ = entry.accepted_bytes - entry.sent_bytes;
  if (write_directly(entry, writing_bytes_)) return queue_.supply(frame::Placed{{writing_bytes_, id}});
  writing_bytes_ = std::min(writing_bytes_, tuning.rendezvous.max_data_frame_bytes);
  if (entry.max_frame_bytes != 0) writing_bytes_ = std::min<std::uint64_t>(writing_bytes_, entry.max_frame_bytes);
  if (entry.data.is_on_gpu()) return supply_from_gpu(id);
  queue_.supply(frame::Data{writing_bytes_, id}, entry.data, entry.sent_bytes);
}

// Its pieces are as long as a receiver on a GPU asks for.
void RendezvousSender::supply_from_gpu(OfferId id) {
  const Entry& entry = entries_[id];
  Buffer piece;
  const bool has_piece = writing_bytes_ == 0 || entry.request->attempt([&] {
    if (!download_) download_ = std::make_unique<memory::Download>(entry.data, entry.accepted_bytes);
    piece = download_->next_piece();
  });
  writing_bytes_ = has_piece ? piece.bytes : entry.accepted_bytes - entry.sent_bytes;
  has_piece ? queue_.supply(frame::Data{piece.bytes, id}, piece) : queue_.supply(frame::Spoiled{id});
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
  writing_ahead_.reset();
  if (!std::exchange(is_writing_, false)) return;
  const OfferId id = with_data_.front();
  Entry& entry = entries_[id];
  entry.sent_bytes += writing_bytes_;
  MPID_ASSERT(entry.sent_bytes <= entry.accepted_bytes);
  if (entry.sent_bytes < entry.accepted_bytes) return;
  with_data_.pop_front();
  download_.reset();
  entry.has_data_queued = false;
  if (entry.stage == Stage::accepted) complete(id);
}

OfferId RendezvousSender::add(Request& request, Stage stage) {
  if (free_ids_.empty()) {
    free_ids_.push_back(static_cast<OfferId>(entries_.size()));
    entries_.emplace_back();
  }
  const OfferId id = free_ids_.back();
  free_ids_.pop_back();
  entries_[id] = {&request, stage};
  ++unanswered_;
  return id;
}

RendezvousSender::Entry& RendezvousSender::answered(OfferId id) {
  if (id >= entries_.size() || entries_[id].request == nullptr || entries_[id].stage == Stage::accepted ||
      id == writing_ahead_) {
    throw BadFrame{"no such offer waits for an answer"};
  }
  return entries_[id];
}

void RendezvousSender::complete(OfferId id, ErrorCode interruption) {
  Entry& entry = entries_[id];
  MPID_ASSERT(!entry.has_data_queued);
  if (entry.stage != Stage::accepted) --unanswered_;
  if (entry.has_sent_ahead) bytes_ahead_ -= entry.data.bytes;
  entry.pin.reset();
  Request& request = *std::exchange(entry.request, nullptr);
  interruption == ErrorCode::success ? request.complete() : request.interrupt(interruption);
  free_ids_.push_back(id);
  if (entries_.size() > max_idle_entries && free_ids_.size() == entries_.size()) {
    entries_ = std::vector<Entry>{};
    free_ids_ = std::vector<OfferId>{};
  }
}

}  // namespace mpid::p2p

#include "libmpi/transport/shm/shm_network.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "libmpi/support/clock.hpp"
#include "libmpi/transport/shm/piece_copy.hpp"

namespace mpid::transport {
namespace {

// The inboxes of a node share 16 MiB, within the bounds of a ring.
std::uint32_t inbox_bulk_bytes(const Segment& segment) {
  const auto share = static_cast<std::uint32_t>(std::bit_floor((16 << 20) / segment.local_size()));
  return std::clamp(share, Ring::min_bulk_bytes, Ring::max_bulk_bytes);
}

Claim claim_in_inbox_of(const Segment& segment, LocalRank reader, LocalRank writer) {
  return {&segment.area(writer).claim, reader + 1U};
}

RingWriter inbox_writer(const Segment& segment, LocalRank reader) {
  return {segment.area(reader).inbox, claim_in_inbox_of(segment, reader, segment.own_local_rank()),
          inbox_bulk_bytes(segment)};
}

// The piece's cache lines then travel while the frame is matched.
void fetch_first_piece(const RingReader& reader, const Cell& cell) {
  const std::uint32_t most_bytes = tuning.shm.prefetched_bytes;
  const std::uint32_t bytes = next_piece_bytes(cell.bytes(), cell.header().payload_bytes());
  const std::byte* payload = reader.next_slot(bytes).payload;
  for (std::uint32_t at = 0; at < std::min(bytes, most_bytes); at += cache_line_bytes) __builtin_prefetch(payload + at);
}

}  // namespace

class ShmNetwork::RingChannel final : public Channel {
 public:
  RingChannel(ShmNetwork& network, LocalRank reader)
      : Channel(network.segment_.own_vitals().bytes_by(TransportKind::shm)),
        network_(network),
        area_(network.segment_.area(reader)),
        reply_cell_(network.neighbours_[reader].reply_cell),
        reader_(reader),
        writer_(network.segment_.own_local_rank()),
        ring_(inbox_writer(network.segment_, reader)),
        wants_pair_ring_(network.options_.uses_pair_rings) {}

  bool write_marker(FrameKind kind) {
    const std::optional<Ring::Slot> slot = ring_.reserve(0);
    if (slot) publish(*slot->cell, slot->stamp, {.kind = kind}, writer_);
    return slot.has_value();
  }

  // A ring that is full is not idle, so we keep it.
  void return_pair_ring() {
    if (ring_.is_shared() || !write_marker(FrameKind::returned)) return;
    ring_ = inbox_writer(network_.segment_, reader_);
    wants_pair_ring_ = has_returned_ring_ = true;
    pieces_until_try_ = tuning.shm.pieces_before_pair_ring;
  }

  // Another message like the last may follow. Returns whether there is more to prepare for it.
  bool prepare_next() {
    if (last_bytes_ <= tuning.shm.max_prepared_bytes) {
      long_pieces_.prepare(ring_.next_own_bulk(static_cast<std::uint32_t>(last_bytes_)));
      return false;
    }
    if (prefetched_bytes_ == 0) ring_.look_at_reader();
    const std::span<std::byte> next = ring_.own_free_bulk();
    const std::uint64_t end = std::min({last_bytes_, next.size(), std::uint64_t{tuning.shm.max_prefetched_bytes}});
    const std::uint64_t step_end = std::min(prefetched_bytes_ + tuning.shm.prefetch_step_bytes, end);
    for (; prefetched_bytes_ < step_end; prefetched_bytes_ += cache_line_bytes)
      prefetch_for_writing(&next[prefetched_bytes_]);
    return prefetched_bytes_ < end;
  }

  bool write(OutgoingFrame& frame) override {
    const std::uint64_t bytes = frame.header.payload_bytes();
    if (bytes == 0) return try_write(frame.header, {});
    do {
      const std::uint32_t piece_bytes = next_piece_bytes(bytes, bytes - frame.written);
      if (!write_piece(frame.header, frame.data, frame.offset + frame.written, piece_bytes)) return false;
      frame.written += piece_bytes;
    } while (frame.written < bytes);
    return true;
  }

  [[gnu::flatten]] bool try_write(const FrameHeader& header, const Buffer& payload) override {
    Cell* cell = payload.bytes <= Cell::inline_bytes && payload.layout == nullptr ? ring_.next_own_cell() : nullptr;
    if (cell == nullptr) return try_write_any(header, payload);
    if (Cell* reply = reply_cell_.take_turn()) {
      copy_short(reply->payload, payload.base, payload.bytes);
      publish(*reply, reply_cell_.own_stamp(), header, static_cast<std::uint16_t>(ring_.cells_written()));
    } else {
      copy_short(cell->payload, payload.base, payload.bytes);
      publish(*cell, ring_.take_own_cell(), header, writer_);
    }
    return true;
  }

  void wake_when_writable() override {
    area_.waiters[writer_ / 64].fetch_or(std::uint64_t{1} << (writer_ % 64));
    area_.has_waiters.store(1);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

 private:
  [[gnu::noinline]] bool try_write_any(const FrameHeader& header, const Buffer& payload) {
    const std::uint32_t piece_bytes = next_piece_bytes(payload.bytes, payload.bytes);
    return piece_bytes == payload.bytes && write_piece(header, payload, 0, piece_bytes);
  }

  [[gnu::always_inline]] bool write_piece(const FrameHeader& header, const Buffer& data, std::uint64_t offset,
                                          std::uint32_t piece_bytes) {
    if (wants_pair_ring_ && !count_piece_in_inbox()) [[unlikely]]
      return false;
    const std::optional<Ring::Slot> slot = ring_.reserve(piece_bytes);
    if (!slot) return false;
    if (piece_bytes >= Tuning::Shm::min_long_piece_bytes) {
      write_long_piece(*slot, header, data, offset, piece_bytes);
    } else {
      data.pack(offset, {slot->payload, piece_bytes});
      if (piece_bytes > Cell::inline_bytes) slot->cell->set_bulk_end(slot->end.bulk);
      publish(*slot->cell, slot->stamp, header, writer_);
    }
    return true;
  }

  [[gnu::noinline]] void write_long_piece(Ring::Slot slot, const FrameHeader& header, const Buffer& data,
                                          std::uint64_t offset, std::uint32_t bytes) {
    long_pieces_.write(slot, bytes, data, offset, ring_.own_free_bulk().size(), [&] {
      slot.cell->set_bulk_end(slot.end.bulk);
      publish(*slot.cell, slot.stamp, header, writer_);
    });
    network_.last_channel_ = this;
    last_bytes_ = header.payload_bytes();
    prefetched_bytes_ = 0;
  }

  [[gnu::always_inline]] void publish(Cell& cell, std::uint8_t stamp, const FrameHeader& header, std::uint16_t writer) {
    cell.wide[0] = header.wide[0];
    cell.wide[1] = header.wide[1];
    cell.narrow[0] = header.narrow[0];
    cell.narrow[1] = header.narrow[1];
    cell.narrow[2] = header.narrow[2];
    cell.kind = header.kind;
    cell.writer = writer;
    cell.stamp.store(stamp, std::memory_order_release);
    network_.bell_.ring(reader_);
  }

  // Returns false if the piece has to wait for room.
  bool count_piece_in_inbox() {
    if (has_returned_ring_ && !write_marker(FrameKind::continued)) return false;
    has_returned_ring_ = false;
    pieces_until_try_ == 0 ? move_to_pair_ring() : void(--pieces_until_try_);
    return true;
  }

  // The cell is reserved first, so that a ring is never taken and then not announced.
  [[gnu::noinline]] void move_to_pair_ring() {
    const std::optional<Ring::Slot> slot = ring_.reserve(0);
    if (!slot) return;
    std::uint32_t taken = area_.pair_rings_taken.load();
    std::uint32_t index = 0;
    do {
      index = std::countr_one(taken);
    } while (index < Area::pair_ring_count &&
             !area_.pair_rings_taken.compare_exchange_weak(taken, taken | 1U << index));
    publish(*slot->cell, slot->stamp, {.narrow = {index}, .kind = FrameKind::moved}, writer_);
    pieces_until_try_ = tuning.shm.pieces_before_next_try;
    if (index >= Area::pair_ring_count) return;
    wants_pair_ring_ = false;
    ring_ = RingWriter{area_.pair_rings[index]};
    network_.open_reply_cell(reader_);
  }

  ShmNetwork& network_;
  Area& area_;
  ReplyCell& reply_cell_;
  LocalRank reader_;
  LocalRank writer_;
  RingWriter ring_;
  PieceWriter long_pieces_;
  std::uint64_t last_bytes_ = 0;  // of the last frame with a long piece
  std::uint64_t prefetched_bytes_ = 0;
  bool wants_pair_ring_;
  bool has_returned_ring_ = false;  // and not written since
  std::uint32_t pieces_until_try_ = tuning.shm.pieces_before_pair_ring;
};

ShmNetwork::ShmNetwork(const Segment& segment, Bell& bell, SinkOf sink_of, Options options)
    : segment_(segment),
      bell_(bell),
      sink_of_(sink_of),
      options_(options),
      area_(segment.area(segment.own_local_rank())),
      neighbours_(segment.local_size()),
      inputs_{{RingReader{area_.inbox, inbox_bulk_bytes(segment)}, &neighbours_[segment.own_local_rank()]}},
      memory_(segment) {
  if (options.carries_frames && segment.local_size() > 1) memory_.publish_mark();
}

ShmNetwork::~ShmNetwork() = default;

bool ShmNetwork::reaches(ProcessIndex process) const {
  return options_.carries_frames && segment_.local_rank_of(process).has_value();
}

Channel& ShmNetwork::connect(ProcessIndex process) {
  const LocalRank reader = *segment_.local_rank_of(process);
  return *(neighbours_[reader].channel = channels_.emplace_back(std::make_unique<RingChannel>(*this, reader)).get());
}

void ShmNetwork::prepare_next_piece() {
  if (!last_channel_->prepare_next()) last_channel_ = nullptr;
}

void ShmNetwork::open_reply_cell(LocalRank other) {
  const LocalRank own = segment_.own_local_rank();
  const auto [lower, higher] = std::minmax(own, other);
  if (higher < Area::reply_cell_count)
    neighbours_[other].reply_cell.open(segment_.area(lower).reply_cells[higher].cell, own == higher);
}

ShmNetwork::Input* ShmNetwork::input_from(const Neighbour& neighbour) {
  Input* found = std::ranges::find(inputs_ + 1, inputs_ + input_count_, &neighbour, &Input::neighbour);
  return found == inputs_ + input_count_ ? nullptr : found;
}

void ShmNetwork::read_marker(RingReader& reader, const Cell& cell) {
  const FrameHeader marker = cell.header();
  const LocalRank writer = cell.writer;
  Neighbour& neighbour = neighbours_[writer];
  finish(reader, reader.next_slot(0), 0);
  if (const std::uint32_t index = marker.narrow[0]; marker.kind == FrameKind::moved) {
    if (index >= Area::pair_ring_count) return recall_idle_ring();
    inputs_[input_count_++] = {RingReader{area_.pair_rings[index]}, &neighbour, index};
    open_reply_cell(writer);
  } else if (marker.kind == FrameKind::recalled) {
    neighbour.channel->return_pair_ring();
  } else if (marker.kind == FrameKind::returned) {
    take_back(*input_from(neighbour));
  } else {
    while (Input* input = input_from(neighbour)) poll(*input);
  }
}

void ShmNetwork::take_back(Input& input) {
  input.ring.leave();
  area_.pair_rings_taken.fetch_and(~(1U << input.ring_index));
  input = inputs_[--input_count_];
}

void ShmNetwork::lose(ProcessIndex process) {
  const std::optional<LocalRank> local_rank = segment_.local_rank_of(process);
  if (!local_rank) return;
  Input* input = input_from(neighbours_[*local_rank]);
  if (input != nullptr && input->ring.next_cell() == nullptr) take_back(*input);
  suspect_until_ = area_.inbox.reserved.load().cells;
  is_mending_ = true;
}

bool ShmNetwork::mend_inbox() {
  RingReader& inbox = inputs_[0].ring;
  if (static_cast<std::int32_t>(inbox.cells_read() - suspect_until_) >= 0) {
    if (inbox.has_lost_track()) inbox.find_track_if_empty();
    is_mending_ = inbox.has_lost_track();
    wake_waiting_writers();
    return false;
  }
  for (std::size_t index = 0; index < segment_.local_size(); ++index) {
    const auto writer = static_cast<LocalRank>(index);
    const Claim claim = claim_in_inbox_of(segment_, segment_.own_local_rank(), writer);
    if (claim.word->load() == claim.of(inbox.cells_read()) && segment_.doorbell(writer).has_left.load() == 0)
      return false;
  }
  if (inbox.next_cell() == nullptr) inbox.skip_cell();  // its writer may have stamped it, and claimed another
  wake_waiting_writers();
  return true;
}

void ShmNetwork::recall_idle_ring() {
  const std::int64_t now_ns = monotonic_ns();
  if (now_ns < next_recall_ns_) return;
  next_recall_ns_ = now_ns + tuning.shm.idle_ring_ns;
  bool has_recalled = false;
  for (Input& input : std::span{inputs_, input_count_}.subspan(1)) {
    if (std::exchange(input.was_used, false)) {
      input.is_recalled = false;
    } else if (!input.is_recalled && !has_recalled && input.neighbour->channel != nullptr) {
      has_recalled = input.is_recalled = input.neighbour->channel->write_marker(FrameKind::recalled);
    }
  }
}

// The cell is released before the frame is passed on, because the reply may be written at once.
[[gnu::flatten]] void ShmNetwork::read_reply(Neighbour& neighbour, const Cell& cell) {
  const FrameHeader header = cell.header();
  std::byte payload[Cell::inline_bytes];
  std::memcpy(payload, cell.payload, sizeof payload);
  neighbour.reply_cell.consume();
  neighbour.sink->begin(header);
  if (header.payload_bytes() != 0) neighbour.sink->absorb({payload, header.payload_bytes()});
}

[[gnu::flatten]] void ShmNetwork::read(RingReader& reader, const Cell& cell) {
  FrameSink* sink = neighbours_[cell.writer].sink;
  const bool is_short_message = cell.kind == FrameKind::eager && cell.bytes() <= Cell::inline_bytes;
  if (sink == nullptr || !is_short_message) return read_any(reader, cell);
  sink->begin(cell.header());
  if (cell.bytes() != 0) sink->absorb({cell.payload, cell.bytes()});
  finish(reader, reader.next_slot(0), 0);
}

void ShmNetwork::read_any(RingReader& reader, const Cell& cell) {
  FrameSink*& sink = neighbours_[cell.writer].sink;
  if (sink == nullptr) [[unlikely]]
    sink = &sink_of_(segment_.process_at(cell.writer));
  if (is_marker(cell.kind)) [[unlikely]]
    return read_marker(reader, cell);
  if (sink->left() == 0) {
    fetch_first_piece(reader, cell);
    sink->begin(cell.header());
  }
  const std::uint32_t piece_bytes = next_piece_bytes(cell.bytes(), sink->left());
  if (reader.has_lost_track()) [[unlikely]]
    reader.find_track(cell, piece_bytes);
  const Ring::Slot slot = reader.next_slot(piece_bytes);
  if (piece_bytes > 0) sink->absorb({slot.payload, piece_bytes});
  finish(reader, slot, piece_bytes);
}

[[gnu::always_inline]] inline void ShmNetwork::finish(RingReader& reader, const Ring::Slot& slot,
                                                      std::uint32_t piece_bytes) {
  finish_reading(slot, piece_bytes);
  if (reader.consume(slot)) wake_waiting_writers();
}

void ShmNetwork::wake_waiting_writers() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (area_.has_waiters.load(std::memory_order_relaxed) == 0) return;
  area_.has_waiters.store(0);
  for (std::size_t word = 0; word * 64 < segment_.local_size(); ++word) {
    for (std::uint64_t bits = area_.waiters[word].exchange(0); bits != 0; bits &= bits - 1) {
      bell_.ring(static_cast<LocalRank>(word * 64 + std::countr_zero(bits)));
    }
  }
}

}  // namespace mpid::transport

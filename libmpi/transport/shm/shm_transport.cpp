#include "libmpi/transport/shm/shm_transport.hpp"

#include <bit>
#include <cstring>

#include "libmpi/transport/shm/piece_copy.hpp"
#include "libmpi/transport/shm/remote_memory.hpp"

namespace mpid::transport {
namespace {

constexpr std::uint32_t pieces_before_pair_ring = 32;

// The inboxes of a node share 16 MiB, as far as that goes.
std::uint32_t inbox_bulk_bytes(const Segment& segment) {
  const auto share = static_cast<std::uint32_t>(std::bit_floor((16 << 20) / segment.local_size()));
  return std::clamp(share, Ring::min_bulk_bytes, Ring::max_bulk_bytes);
}

// Its lines are then on their way while the frame is matched.
void fetch_first_piece(const RingReader& reader, const Cell& cell) {
  constexpr std::uint32_t most_bytes = 1024;
  const std::uint32_t bytes = next_piece_bytes(cell.bytes, cell.header().payload_bytes());
  const std::byte* payload = reader.next_place(bytes).payload;
  for (std::uint32_t at = 0; at < std::min(bytes, most_bytes); at += cache_line_bytes) __builtin_prefetch(payload + at);
}

}  // namespace

class ShmTransport::Outlet final : public Channel {
 public:
  Outlet(ShmTransport& transport, LocalRank reader)
      : Channel(transport.segment_.own_vitals().bytes_by(TransportKind::shm)),
        transport_(transport),
        area_(transport.segment_.area(reader)),
        shuttle_(transport.neighbours_[reader].shuttle),
        reader_(reader),
        writer_(transport.segment_.own_local_rank()),
        ring_(area_.inbox, true, inbox_bulk_bytes(transport.segment_)),
        memory_(transport.segment_, reader),
        wants_pair_ring_(transport.use_pair_rings_) {}

  void prepare_for(std::uint32_t piece_bytes) { long_pieces_.prepare(ring_.next_own_bulk(piece_bytes)); }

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
    if (Cell* shuttle = shuttle_.take_turn()) {
      copy_short(shuttle->payload, payload.base, payload.bytes);
      publish(*shuttle, shuttle_.own_stamp(), header, static_cast<std::uint16_t>(ring_.cells_written()));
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

  bool reaches_memory() override { return memory_.is_reachable(); }
  bool read_memory(std::span<std::byte> into, std::uint64_t address) override { return memory_.read(into, address); }
  bool write_memory(std::span<const std::byte> from, std::uint64_t address) override {
    return memory_.write(from, address);
  }

 private:
  [[gnu::noinline]] bool try_write_any(const FrameHeader& header, const Buffer& payload) {
    const std::uint32_t piece_bytes = next_piece_bytes(payload.bytes, payload.bytes);
    return piece_bytes == payload.bytes && write_piece(header, payload, 0, piece_bytes);
  }

  [[gnu::always_inline]] bool write_piece(const FrameHeader& header, const Buffer& data, std::uint64_t offset,
                                          std::uint32_t piece_bytes) {
    if (wants_pair_ring_ && ++pieces_ > pieces_before_pair_ring) [[unlikely]]
      move_to_pair_ring();
    const std::optional<Ring::Place> place = ring_.reserve(piece_bytes);
    if (!place) return false;
    if (piece_bytes >= least_long_piece_bytes) {
      write_long_piece(*place, header, data, offset, piece_bytes);
    } else {
      data.pack(offset, {place->payload, piece_bytes});
      publish(*place->cell, place->stamp, header, writer_);
    }
    return true;
  }

  [[gnu::noinline]] void write_long_piece(Ring::Place place, const FrameHeader& header, const Buffer& data,
                                          std::uint64_t offset, std::uint32_t bytes) {
    long_pieces_.write(place, bytes, data, offset, [&] { publish(*place.cell, place.stamp, header, writer_); });
    transport_.last_outlet_ = header.bytes <= PieceWriter::max_prepared_bytes ? this : nullptr;
    transport_.last_piece_bytes_ = bytes;
  }

  [[gnu::always_inline]] void publish(Cell& cell, std::uint8_t stamp, const FrameHeader& header, std::uint16_t writer) {
    cell.context = header.context;
    cell.source = header.source;
    cell.tag = header.tag;
    cell.bytes = header.bytes;
    cell.number = header.number;
    cell.kind = header.kind;
    cell.writer = writer;
    cell.stamp.store(stamp, std::memory_order_release);
    transport_.bell_.ring(reader_);
  }

  // The cell is reserved first, so that a ring is never taken and then not announced.
  [[gnu::noinline]] void move_to_pair_ring() {
    const std::optional<Ring::Place> place = ring_.reserve(0);
    if (!place) return;
    wants_pair_ring_ = false;
    const std::uint32_t index = area_.pair_rings_taken.fetch_add(1, std::memory_order_relaxed);
    publish(*place->cell, place->stamp, {.number = index, .kind = FrameKind::moved}, writer_);
    if (index >= Area::pair_ring_count) return;
    ring_ = RingWriter{area_.pair_rings[index], false};
    if (writer_ > reader_) shuttle_.open(area_.pair_rings[index].shuttle, true);
  }

  ShmTransport& transport_;
  Area& area_;
  Shuttle& shuttle_;
  LocalRank reader_;
  LocalRank writer_;
  RingWriter ring_;
  PieceWriter long_pieces_;
  RemoteMemory memory_;
  bool wants_pair_ring_;
  std::uint32_t pieces_ = 0;
};

ShmTransport::ShmTransport(const Segment& segment, Bell& bell, InflowOf inflow_of, bool use_pair_rings)
    : segment_(segment),
      bell_(bell),
      inflow_of_(inflow_of),
      use_pair_rings_(use_pair_rings),
      area_(segment.area(segment.own_local_rank())),
      neighbours_(segment.local_size()),
      inlets_{{RingReader{area_.inbox, inbox_bulk_bytes(segment)}, &neighbours_[segment.own_local_rank()]}} {}

std::unique_ptr<Channel> ShmTransport::open_channel(LocalRank local_rank) {
  return std::make_unique<Outlet>(*this, local_rank);
}

void ShmTransport::prepare_next_piece() { std::exchange(last_outlet_, nullptr)->prepare_for(last_piece_bytes_); }

void ShmTransport::add_inlet(std::uint32_t ring_index, LocalRank writer) {
  Ring& ring = area_.pair_rings[ring_index];
  inlets_[inlet_count_++] = {RingReader{ring}, &neighbours_[writer]};
  if (writer > segment_.own_local_rank()) neighbours_[writer].shuttle.open(ring.shuttle, false);
}

// It is free before the frame is passed on, which may be answered at once.
[[gnu::flatten]] void ShmTransport::read_shuttle(Neighbour& neighbour, const Cell& cell) {
  const FrameHeader header = cell.header();
  std::byte payload[Cell::inline_bytes];
  std::memcpy(payload, cell.payload, sizeof payload);
  neighbour.shuttle.consume();
  neighbour.inflow->begin(header);
  if (header.payload_bytes() != 0) neighbour.inflow->absorb({payload, header.bytes});
}

[[gnu::flatten]] void ShmTransport::read(RingReader& reader, const Cell& cell) {
  Inflow* inflow = neighbours_[cell.writer].inflow;
  const bool is_short_message = cell.kind == FrameKind::eager && cell.bytes <= Cell::inline_bytes;
  if (inflow == nullptr || !is_short_message) return read_any(reader, cell);
  inflow->begin(cell.header());
  if (cell.bytes != 0) inflow->absorb({cell.payload, cell.bytes});
  finish(reader, reader.next_place(0), 0);
}

void ShmTransport::read_any(RingReader& reader, const Cell& cell) {
  Inflow*& inflow = neighbours_[cell.writer].inflow;
  if (inflow == nullptr) [[unlikely]]
    inflow = &inflow_of_(segment_.process_at(cell.writer));
  if (cell.kind == FrameKind::moved) [[unlikely]] {
    if (cell.number < Area::pair_ring_count) add_inlet(cell.number, cell.writer);
    return finish(reader, reader.next_place(0), 0);
  }
  if (inflow->left() == 0) {
    fetch_first_piece(reader, cell);
    inflow->begin(cell.header());
  }
  const std::uint32_t piece_bytes = next_piece_bytes(cell.bytes, inflow->left());
  const Ring::Place place = reader.next_place(piece_bytes);
  if (piece_bytes > 0) inflow->absorb({place.payload, piece_bytes});
  finish(reader, place, piece_bytes);
}

[[gnu::always_inline]] inline void ShmTransport::finish(RingReader& reader, const Ring::Place& place,
                                                        std::uint32_t piece_bytes) {
  finish_reading(place, piece_bytes);
  if (reader.consume(place)) wake_waiting_writers();
}

void ShmTransport::wake_waiting_writers() {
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

#include "libmpi/transport/shm/shm_transport.hpp"

#include <bit>

#include "libmpi/transport/shm/piece_copy.hpp"
#include "libmpi/transport/shm/remote_memory.hpp"

namespace mpid {
namespace {

constexpr std::uint32_t pieces_before_pair_ring = 32;

// Its lines are then on their way while the frame is matched.
void fetch_first_piece(const RingReader& reader, const Cell& cell) {
  constexpr std::uint32_t most_bytes = 1024;
  const std::uint32_t bytes = next_piece_bytes(cell.bytes, cell.header().payload_bytes());
  const std::byte* payload = reader.next_place(bytes).payload;
  for (std::uint32_t at = 0; at < std::min(bytes, most_bytes); at += cache_line_bytes) __builtin_prefetch(payload + at);
}

class ShmChannel final : public Channel {
 public:
  ShmChannel(const Segment& segment, Bell& bell, Seat reader, bool use_pair_ring)
      : Channel(segment.own_vitals().bytes_by(TransportKind::shm)),
        area_(segment.area(reader)),
        bell_(bell),
        reader_(reader),
        writer_(segment.own_seat()),
        ring_(area_.inbox, true),
        memory_(segment, reader),
        wants_pair_ring_(use_pair_ring) {}

  bool write(OutgoingFrame& frame) override {
    const std::uint64_t bytes = frame.header.payload_bytes();
    do {
      const std::uint32_t piece_bytes = next_piece_bytes(bytes, bytes - frame.written);
      if (!write_piece(frame.header, frame.data, frame.offset + frame.written, piece_bytes)) return false;
      frame.written += piece_bytes;
    } while (frame.written < bytes);
    return true;
  }

  bool try_write(const FrameHeader& header, const Buffer& payload) override {
    Cell* cell = payload.bytes <= Cell::inline_bytes && payload.layout == nullptr ? ring_.next_own_cell() : nullptr;
    if (cell == nullptr) return try_write_any(header, payload);
    copy_short(cell->payload, payload.base, payload.bytes);
    publish(*cell, ring_.take_own_cell(), header);
    return true;
  }

  void wake_when_writable() override {
    area_.waiters[writer_ / 64].fetch_or(std::uint64_t{1} << (writer_ % 64));
    area_.has_waiters.store(1);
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
      publish(*place->cell, place->stamp, header);
    }
    return true;
  }

  [[gnu::noinline]] void write_long_piece(Ring::Place place, const FrameHeader& header, const Buffer& data,
                                          std::uint64_t offset, std::uint32_t bytes) {
    long_pieces_.write(place, bytes, data, offset, [&] { publish(*place.cell, place.stamp, header); });
  }

  [[gnu::always_inline]] void publish(Cell& cell, std::uint8_t stamp, const FrameHeader& header) {
    cell.context = header.context;
    cell.source = header.source;
    cell.tag = header.tag;
    cell.bytes = header.bytes;
    cell.number = header.number;
    cell.kind = header.kind;
    cell.writer = writer_;
    cell.stamp.store(stamp, std::memory_order_release);
    bell_.ring(reader_);
  }

  // The cell is reserved first, so that a ring is never taken and then not announced.
  [[gnu::noinline]] void move_to_pair_ring() {
    const std::optional<Ring::Place> place = ring_.reserve(0);
    if (!place) return;
    wants_pair_ring_ = false;
    const std::uint32_t index = area_.pair_rings_taken.fetch_add(1, std::memory_order_relaxed);
    publish(*place->cell, place->stamp, {.number = index, .kind = FrameKind::moved});
    if (index < Area::pair_ring_count) ring_ = RingWriter{area_.pair_rings[index], false};
  }

  Area& area_;
  Bell& bell_;
  Seat reader_;
  Seat writer_;
  RingWriter ring_;
  PieceWriter long_pieces_;
  RemoteMemory memory_;
  bool wants_pair_ring_;
  std::uint32_t pieces_ = 0;
};

}  // namespace

ShmTransport::ShmTransport(const Segment& segment, Bell& bell, InflowOf inflow_of, bool use_pair_rings)
    : segment_(segment),
      bell_(bell),
      inflow_of_(inflow_of),
      use_pair_rings_(use_pair_rings),
      area_(segment.area(segment.own_seat())),
      readers_{RingReader{area_.inbox}},
      inflows_(segment.seats()) {}

std::unique_ptr<Channel> ShmTransport::open_channel(Seat seat) {
  return std::make_unique<ShmChannel>(segment_, bell_, seat, use_pair_rings_);
}

void ShmTransport::read(RingReader& reader, const Cell& cell) {
  Ring::Place place = reader.next_place(0);
  if (cell.kind == FrameKind::moved) [[unlikely]] {
    if (cell.number < Area::pair_ring_count) readers_[reader_count_++] = RingReader{area_.pair_rings[cell.number]};
  } else {
    Inflow*& inflow = inflows_[cell.writer];
    if (inflow == nullptr) [[unlikely]]
      inflow = &inflow_of_(segment_.process_at(cell.writer));
    if (cell.bytes > Cell::inline_bytes && inflow->left() == 0) fetch_first_piece(reader, cell);
    if (inflow->left() == 0) inflow->begin(cell.header());
    if (const std::uint32_t piece_bytes = next_piece_bytes(cell.bytes, inflow->left()); piece_bytes > 0) {
      place = reader.next_place(piece_bytes);
      inflow->absorb({place.payload, piece_bytes});
      if (piece_bytes >= least_long_piece_bytes) finish_reading(place, piece_bytes);
    }
  }
  if (reader.consume(place)) wake_waiting_writers();
}

void ShmTransport::wake_waiting_writers() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (area_.has_waiters.load(std::memory_order_relaxed) == 0) return;
  area_.has_waiters.store(0);
  for (std::size_t word = 0; word * 64 < segment_.seats(); ++word) {
    for (std::uint64_t bits = area_.waiters[word].exchange(0); bits != 0; bits &= bits - 1) {
      bell_.ring(static_cast<Seat>(word * 64 + std::countr_zero(bits)));
    }
  }
}

}  // namespace mpid

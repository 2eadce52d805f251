// A queue of frames in shared memory, with one reader. It lies in the reader's area, for as long as the segment lives.
//
// A frame is cut into pieces, and each piece takes one cell: a cache line with the header, and with the payload too if
// that is small. A larger piece takes the next free bytes of `bulk`, where both sides can work out its address. The
// writer fills the piece and then sets the cell's stamp, which differs from lap to lap. So the reader watches a single
// line, and a small message costs one cache miss. The reader says how far it has come only now and then.
//
// A writer of a shared ring may be killed between reserving a cell and stamping it. So it first shows which cell it is
// after, and the reader skips a cell that no living writer claims. How much bulk went with it is then unknown, until
// the next piece in bulk says where it ends.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "libmpi/support/cpu.hpp"
#include "libmpi/transport/channel.hpp"

namespace mpid::transport {

struct alignas(cache_line_bytes) Cell {
  static constexpr std::size_t inline_bytes = 32;

  std::uint64_t wide[2];  // these three as in FrameHeader
  std::uint32_t narrow[3];
  FrameKind kind;
  std::atomic<std::uint8_t> stamp;
  std::uint16_t writer;  // its local rank; in a reply cell, the frame's position in the order
  std::byte payload[inline_bytes];

  std::uint64_t bytes() const { return wide[0]; }        // of the whole payload, if the frame has one
  std::byte& asks_to_take_over() { return payload[0]; }  // for a long piece; see piece_copy.hpp
  void set_bulk_end(std::uint32_t end) { std::memcpy(&payload[4], &end, sizeof end); }  // for a piece in bulk
  std::uint32_t bulk_end() const {
    std::uint32_t end = 0;
    std::memcpy(&end, &payload[4], sizeof end);
    return end;
  }
  FrameHeader header() const { return {{wide[0], wide[1]}, {narrow[0], narrow[1], narrow[2]}, kind}; }
};
static_assert(sizeof(Cell) == cache_line_bytes);

// How many cells and bytes of bulk have been used, ever. Both wrap around.
struct alignas(8) RingPosition {
  std::uint32_t cells;
  std::uint32_t bulk;
};

struct Ring {
  static constexpr std::uint32_t cell_count = 512;
  static constexpr std::uint32_t min_bulk_bytes = 64 << 10;
  static constexpr std::uint32_t max_bulk_bytes = 256 << 10;

  alignas(128) std::atomic<RingPosition> reserved;  // only where there are several writers
  alignas(128) std::atomic<RingPosition> consumed;
  alignas(128) Cell cells[cell_count];
  std::byte bulk[max_bulk_bytes];

  // Where the next piece goes, and the position after it.
  struct Slot {
    Cell* cell;
    std::byte* payload;
    std::uint8_t stamp;
    RingPosition end;
  };

  static std::uint8_t stamp_at(RingPosition at) { return 1 + (at.cells / cell_count) % 2; }

  static std::uint32_t bulk_taken_by(std::uint32_t piece_bytes) {
    return (piece_bytes + cache_line_bytes - 1) & ~(cache_line_bytes - 1);
  }

  // Only the first `bulk_bytes` are in use, which is a power of two.
  Slot slot_at(RingPosition at, std::uint32_t piece_bytes, std::uint32_t bulk_bytes) {
    Cell* cell = &cells[at.cells % cell_count];
    if (piece_bytes <= Cell::inline_bytes) return {cell, cell->payload, stamp_at(at), {at.cells + 1, at.bulk}};
    const std::uint32_t room = bulk_bytes - (at.bulk & (bulk_bytes - 1));
    const std::uint32_t start = piece_bytes <= room ? at.bulk : at.bulk + room;
    return {cell, &bulk[start & (bulk_bytes - 1)], stamp_at(at), {at.cells + 1, start + bulk_taken_by(piece_bytes)}};
  }
};
static_assert(std::atomic<RingPosition>::is_always_lock_free);

inline constexpr std::uint32_t max_piece_bytes = 16 << 10;

// The size of a payload's next piece. The reader copies one piece out while the writer copies the next one in, so
// short payloads have short pieces.
inline std::uint32_t next_piece_bytes(std::uint64_t payload_bytes, std::uint64_t left_bytes) {
  return static_cast<std::uint32_t>(
      std::min<std::uint64_t>(left_bytes, payload_bytes <= (32 << 10) ? 4 << 10 : max_piece_bytes));
}

// Where a writer shows the cell of a shared ring that it has last tried to reserve, unless that ring was full.
struct Claim {
  std::uint64_t of(std::uint32_t cell) const { return std::uint64_t{ring} << 32 | cell; }

  std::atomic<std::uint64_t>* word = nullptr;
  std::uint32_t ring = 0;  // not 0
};

class RingWriter {
 public:
  explicit RingWriter(Ring& ring) : RingWriter(ring, {}, Ring::max_bulk_bytes) {}
  RingWriter(Ring& shared_ring, Claim claim, std::uint32_t bulk_bytes)
      : ring_(&shared_ring),
        bulk_bytes_(bulk_bytes),
        shared_(claim.word != nullptr),
        reserved_(shared_ring.consumed),
        consumed_(reserved_),
        claim_(claim) {}

  bool is_shared() const { return shared_; }
  std::uint32_t cells_written() const { return reserved_.cells; }

  // The fast path for a piece that fits its cell: null if it does not apply. take_own_cell() gives the stamp.
  Cell* next_own_cell() const {
    const bool has_room = !shared_ && reserved_.cells - consumed_.cells < Ring::cell_count;
    return has_room ? &ring_->cells[reserved_.cells % Ring::cell_count] : nullptr;
  }
  std::uint8_t take_own_cell() { return Ring::stamp_at({reserved_.cells++, 0}); }

  // Nothing if the ring is full. The caller must fill the slot and stamp it.
  [[gnu::always_inline]] std::optional<Ring::Slot> reserve(std::uint32_t piece_bytes) {
    if (shared_) return reserve_among_others(piece_bytes);
    const Ring::Slot slot = ring_->slot_at(reserved_, piece_bytes, bulk_bytes_);
    if (!fits(slot.end)) {
      consumed_ = ring_->consumed.load(std::memory_order_acquire);
      if (!fits(slot.end)) return std::nullopt;
    }
    reserved_ = slot.end;
    return slot;
  }

  // The bulk that a next piece of this size would take, if it is free and no other writer can take it.
  std::span<std::byte> next_own_bulk(std::uint32_t piece_bytes) const {
    const Ring::Slot slot = ring_->slot_at(reserved_, piece_bytes, bulk_bytes_);
    return !shared_ && fits(slot.end) ? std::span{slot.payload, piece_bytes} : std::span<std::byte>{};
  }

  // The bulk that we would write next, up to the ring's end, as far as we know it to be free.
  std::span<std::byte> own_free_bulk() const {
    const std::uint32_t at = reserved_.bulk & (bulk_bytes_ - 1);
    const std::uint32_t used = reserved_.bulk - consumed_.bulk;
    return {&ring_->bulk[at], shared_ ? 0 : bulk_bytes_ - std::max(at, used)};
  }
  void look_at_reader() { consumed_ = ring_->consumed.load(std::memory_order_acquire); }

 private:
  bool fits(RingPosition end) const {
    return end.cells - consumed_.cells <= Ring::cell_count && end.bulk - consumed_.bulk <= bulk_bytes_;
  }

  // Other writers may have gone round the ring any number of times since our last look, so no position is cached.
  [[gnu::always_inline]] std::optional<Ring::Slot> reserve_among_others(std::uint32_t piece_bytes) {
    for (;;) {
      reserved_ = ring_->reserved.load(std::memory_order_acquire);
      consumed_ = ring_->consumed.load(std::memory_order_acquire);
      if (static_cast<std::int32_t>(consumed_.cells - reserved_.cells) > 0) continue;  // overtaken between the loads
      const Ring::Slot slot = ring_->slot_at(reserved_, piece_bytes, bulk_bytes_);
      const bool has_room = fits(slot.end);
      claim_.word->store(has_room ? claim_.of(reserved_.cells) : 0, std::memory_order_release);
      if (!has_room) return std::nullopt;
      if (ring_->reserved.compare_exchange_weak(reserved_, slot.end, std::memory_order_acq_rel)) return slot;
    }
  }

  Ring* ring_;
  std::uint32_t bulk_bytes_;
  bool shared_;
  RingPosition reserved_;
  RingPosition consumed_;
  Claim claim_;
};

class RingReader {
 public:
  RingReader() = default;
  explicit RingReader(Ring& ring, std::uint32_t bulk_bytes = Ring::max_bulk_bytes)
      : ring_(&ring), at_(ring.consumed), told_(at_), bulk_bytes_(bulk_bytes) {}

  // Lets the next writer and reader of an empty ring go on from here.
  void leave() const { ring_->consumed.store(at_); }

  const Cell* next_cell() const {
    const Cell& cell = ring_->cells[at_.cells % Ring::cell_count];
    return cell.stamp.load(std::memory_order_acquire) == Ring::stamp_at(at_) ? &cell : nullptr;
  }
  std::uint32_t cells_read() const { return at_.cells; }
  Ring::Slot next_slot(std::uint32_t piece_bytes) const { return ring_->slot_at(at_, piece_bytes, bulk_bytes_); }

  // Returns whether the writers were told, and so may have room again.
  bool consume(const Ring::Slot& slot) {
    at_.cells = slot.end.cells;
    at_.bulk = slot.end.bulk;
    if (at_.cells - told_.cells < Ring::cell_count / 8 && at_.bulk - told_.bulk < bulk_bytes_ / 8) return false;
    told_ = at_;
    ring_->consumed.store(at_, std::memory_order_release);
    return true;
  }

  // The cell gets its stamp, or the one from the lap before would pass for that of the next lap.
  void skip_cell() {
    ring_->cells[at_.cells % Ring::cell_count].stamp.store(Ring::stamp_at(at_), std::memory_order_relaxed);
    ++at_.cells;
    has_lost_track_ = true;
    ring_->consumed.store(told_ = at_);
  }
  bool has_lost_track() const { return has_lost_track_; }
  void find_track(const Cell& next, std::uint32_t piece_bytes) {
    has_lost_track_ = piece_bytes <= Cell::inline_bytes;
    if (!has_lost_track_) at_.bulk = next.bulk_end() - Ring::bulk_taken_by(piece_bytes);
  }
  void find_track_if_empty() {
    const RingPosition reserved = ring_->reserved.load();
    has_lost_track_ = reserved.cells != at_.cells;
    if (!has_lost_track_) ring_->consumed.store(told_ = at_ = reserved);
  }

 private:
  Ring* ring_ = nullptr;
  RingPosition at_{};
  RingPosition told_{};
  std::uint32_t bulk_bytes_ = 0;
  bool has_lost_track_ = false;  // of the bulk
};

}  // namespace mpid::transport

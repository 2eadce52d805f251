// One cache line in which two ranks take turns to write a short frame. It lies in the area of the lower rank,
// and the higher rank has the first turn. A rank writes to it only while it has a pair ring to the other.
//
// A frame in a ring crosses between two cores twice: the writer fetches the line that the reader watches, and then the
// reader fetches it back. A rank that has just read the reply cell has the line already, so a prompt reply crosses
// once.
//
// The frame says how many cells its writer had put into their pair ring before it, which is its position in the order.
#pragma once

#include <cstdint>
#include <utility>

#include "libmpi/transport/shm/ring.hpp"

namespace mpid::transport {

// One rank's view. Until it is opened, it is never our turn and nothing arrives.
class ReplyCell {
 public:
  void open(Cell& cell, bool is_higher) {
    if (own_stamp_ != 0) return;
    (is_higher ? ours_ : watched_) = &cell;
    own_stamp_ = is_higher ? 1 : 2;
  }

  // Null unless it is our turn. The caller must fill the cell and stamp it.
  Cell* take_turn() {
    if (ours_ == nullptr) return nullptr;
    return watched_ = std::exchange(ours_, nullptr);
  }
  std::uint8_t own_stamp() const { return own_stamp_; }

  // Ask after looking at the ring's next cell, and read this one first.
  const Cell* arrival(std::uint32_t cells_read) const {
    if (watched_ == nullptr || watched_->stamp.load(std::memory_order_acquire) != (own_stamp_ ^ 3)) return nullptr;
    return watched_->writer == static_cast<std::uint16_t>(cells_read) ? watched_ : nullptr;
  }
  void consume() { ours_ = std::exchange(watched_, nullptr); }

 private:
  Cell* ours_ = nullptr;
  Cell* watched_ = nullptr;
  std::uint8_t own_stamp_ = 0;
};

}  // namespace mpid::transport

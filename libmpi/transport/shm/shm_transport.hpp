// Frames between the ranks of one world on one node, copied in and out of rings (ring.hpp).
//
// A writer starts in the reader's inbox. Once it has sent enough, it takes one of the reader's pair rings, if one is
// left, and says so with a `moved` frame. So memory, and the work of polling, do not grow with the node's ranks.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libmpi/transport/channel.hpp"
#include "libmpi/transport/shm/bell.hpp"
#include "libmpi/transport/shm/ring.hpp"
#include "libmpi/transport/shm/segment.hpp"

namespace mpid {

class ShmTransport {
 public:
  // Ranks that share cores never write at the same time, so they would gain nothing from pair rings.
  ShmTransport(const Segment& segment, Bell& bell, InflowOf inflow_of, bool use_pair_rings);

  std::unique_ptr<Channel> open_channel(Seat seat);

  // Reads at most one piece from each ring. Returns whether there was one.
  bool poll() {
    bool moved = false;
    for (std::uint32_t i = 0; i < reader_count_; ++i) {
      if (const Cell* cell = readers_[i].next_cell()) {
        read(readers_[i], *cell);
        moved = true;
      }
    }
    return moved;
  }

 private:
  void read(RingReader& reader, const Cell& cell);
  void wake_waiting_writers();

  const Segment& segment_;
  Bell& bell_;
  InflowOf inflow_of_;
  bool use_pair_rings_;
  Area& area_;
  std::uint32_t reader_count_ = 1;
  RingReader readers_[1 + Area::pair_ring_count];
  std::vector<Inflow*> inflows_;  // by seat; null until a rank's first frame
};

}  // namespace mpid

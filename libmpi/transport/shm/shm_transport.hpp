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
#include "libmpi/transport/shm/shuttle.hpp"

namespace mpid::transport {

class ShmTransport {
 public:
  // Ranks that share cores never write at the same time, so they would gain nothing from pair rings.
  ShmTransport(const Segment& segment, Bell& bell, InflowOf inflow_of, bool use_pair_rings);

  std::unique_ptr<Channel> open_channel(LocalRank local_rank);

  // Reads at most one piece from each ring. Returns whether there was one.
  bool poll() {
    bool moved = false;
    for (std::uint32_t i = 0; i < inlet_count_; ++i) {
      Inlet& inlet = inlets_[i];
      const Cell* cell = inlet.ring.next_cell();
      if (const Cell* reply = inlet.neighbour->shuttle.arrival(inlet.ring.cells_read())) {
        read_shuttle(*inlet.neighbour, *reply);
      } else if (cell != nullptr) {
        read(inlet.ring, *cell);
      } else {
        continue;
      }
      moved = true;
    }
    if (!moved && last_outlet_ != nullptr) prepare_next_piece();
    return moved;
  }

 private:
  class Outlet;
  struct Neighbour {
    Inflow* inflow = nullptr;  // null until its first frame
    Shuttle shuttle;
  };
  struct Inlet {
    RingReader ring;
    Neighbour* neighbour = nullptr;  // that writes to it; for the inbox, this rank
  };

  static void read_shuttle(Neighbour& neighbour, const Cell& cell);
  void add_inlet(std::uint32_t ring_index, LocalRank writer);
  void read(RingReader& reader, const Cell& cell);
  [[gnu::noinline]] void read_any(RingReader& reader, const Cell& cell);
  void finish(RingReader& reader, const Ring::Place& place, std::uint32_t piece_bytes);
  [[gnu::noinline]] void wake_waiting_writers();
  void prepare_next_piece();

  const Segment& segment_;
  Bell& bell_;
  InflowOf inflow_of_;
  bool use_pair_rings_;
  Area& area_;
  std::uint32_t inlet_count_ = 1;
  std::vector<Neighbour> neighbours_;  // by local rank
  Inlet inlets_[1 + Area::pair_ring_count];
  Outlet* last_outlet_ = nullptr;  // of a long piece, the like of which may follow
  std::uint32_t last_piece_bytes_ = 0;
};

}  // namespace mpid::transport

// This process's view of the memory that its world shares on this node (board.hpp).
#pragma once

#include <sys/un.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "libmpi/transport/shm/ring.hpp"
#include "mpid/base/board.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/result.hpp"

namespace mpid::transport {

// One rank's receive rings. All ranks may write to its inbox; the few that send much get a ring to themselves.
struct Area {
  static constexpr std::uint32_t pair_ring_count = 12;

  static constexpr std::uint32_t reply_cell_count = 2048;

  alignas(128) std::atomic<std::uint32_t> pair_rings_taken;  // one bit for each
  char socket_name[8];  // abstract; where to wake the rank while it sleeps on its sockets
  std::uint64_t mark;   // a random number that the rank also has at this address (kernel_memory.hpp)
  std::uint64_t mark_address;

  // The writers that sleep until one of the rings has room, by their local rank.
  alignas(128) std::atomic<std::uint32_t> has_waiters;
  std::atomic<std::uint64_t> waiters[max_ranks_per_node / 64];

  alignas(128) std::atomic<std::uint64_t> claim;  // this rank's, in another's inbox (ring.hpp)

  Ring inbox;
  Ring pair_rings[pair_ring_count];
  struct alignas(128) {
    Cell cell;
  } reply_cells[reply_cell_count];  // by the higher local rank; see reply_cell.hpp
};
static_assert(sizeof(Area) <= rank_area_bytes);

// A rank's number among those of its world on this node.
using LocalRank = std::uint16_t;

// The mapping is never undone: other threads and exit hooks may use it to the end.
class Segment {
 public:
  // Without `memory`, the process is alone and the segment is private.
  static Result<Segment> map(const Fd& memory, const wire::Welcome& welcome);

  LocalRank own_local_rank() const { return own_local_rank_; }
  std::size_t local_size() const { return ranks_.size(); }
  ProcessIndex process_at(LocalRank local_rank) const { return ranks_[local_rank]; }
  std::optional<LocalRank> local_rank_of(ProcessIndex process) const;

  Doorbell& doorbell(LocalRank local_rank) const { return reinterpret_cast<Board*>(base_)->doorbells[local_rank]; }
  Doorbell& own_doorbell() const { return doorbell(own_local_rank_); }
  Vitals& vitals(LocalRank local_rank) const { return reinterpret_cast<Board*>(base_)->vitals[local_rank]; }
  Vitals& own_vitals() const { return vitals(own_local_rank_); }
  Area& area(LocalRank local_rank) const {
    return *reinterpret_cast<Area*>(base_ + board_bytes + local_rank * rank_area_bytes);
  }

 private:
  std::byte* base_ = nullptr;
  std::vector<ProcessIndex> ranks_;
  LocalRank own_local_rank_ = 0;
};

}  // namespace mpid::transport

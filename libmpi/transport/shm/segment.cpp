#include "libmpi/transport/shm/segment.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace mpid {

Result<Segment> Segment::map(const Fd& memory, const wire::Welcome& place) {
  Segment segment;
  for (ProcessIndex rank = 0; rank < place.node_of_rank.size(); ++rank) {
    if (rank == place.rank) segment.own_seat_ = static_cast<Seat>(segment.ranks_.size());
    if (place.node_of_rank[rank] == place.node_of_rank[place.rank]) segment.ranks_.push_back(rank);
  }
  const std::size_t bytes = segment_bytes(segment.seats());
  const int flags = MAP_NORESERVE | (memory ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
  void* base = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, memory.get(), 0);
  if (base == MAP_FAILED) return errno_error("map {} MiB of shared memory", bytes >> 20);
  ::madvise(base, bytes, MADV_DONTDUMP);  // a core dump would allocate every page of it
  ::madvise(base, bytes, MADV_NOHUGEPAGE);
  segment.base_ = static_cast<std::byte*>(base);

  if (const std::uint32_t version = static_cast<Board*>(base)->version; memory && version != board_version) {
    return make_error("the job's shared memory has version {}, and this library reads {}", version, board_version);
  }
  segment.doorbell(segment.own_seat_).pid.store(::getpid());
  return segment;
}

std::optional<Seat> Segment::seat_of(ProcessIndex process) const {
  const auto found = std::lower_bound(ranks_.begin(), ranks_.end(), process);
  if (found == ranks_.end() || *found != process) return std::nullopt;
  return static_cast<Seat>(found - ranks_.begin());
}

}  // namespace mpid

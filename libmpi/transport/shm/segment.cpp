#include "libmpi/transport/shm/segment.hpp"

#include <linux/mempolicy.h>
#include <sys/mman.h>

#include <algorithm>

#include "libmpi/transport/dialect.hpp"

namespace mpid::transport {
namespace {

// A rank polls and reads its area, but others are the first to touch most of its pages, which would then lie on their
// NUMA nodes. A policy on shared memory binds them all. One that the user has set for the process stays in force.
void prefer_own_numa_node(Area& area) {
  constexpr unsigned mask_bits = 1024;
  constexpr unsigned word_bits = CHAR_BIT * sizeof(unsigned long);
  int policy = 0;
  unsigned node = 0;
  if (::syscall(SYS_get_mempolicy, &policy, nullptr, 0, nullptr, 0) < 0 || policy != MPOL_DEFAULT) return;
  if (::syscall(SYS_getcpu, nullptr, &node, nullptr) < 0 || node >= mask_bits) return;
  unsigned long mask[mask_bits / word_bits] = {};
  mask[node / word_bits] = 1UL << (node % word_bits);
  ::syscall(SYS_mbind, &area, rank_area_bytes, MPOL_PREFERRED, mask, mask_bits + 1, 0);
}

// The board's last word has the dialect of the first rank that came.
bool agree_on_dialect(std::byte* board) {
  static_assert(sizeof(Board) + sizeof dialect <= board_bytes);
  std::atomic_ref word{*reinterpret_cast<std::uint64_t*>(board + board_bytes - sizeof dialect)};
  std::uint64_t found = word.load();
  if (found == 0 && word.compare_exchange_strong(found, dialect)) return true;
  return found == dialect;
}

}  // namespace

Result<Segment> Segment::map(const Fd& memory, const wire::Welcome& welcome) {
  Segment segment;
  for (ProcessIndex rank = 0; rank < welcome.node_of_rank.size(); ++rank) {
    if (rank == welcome.rank) segment.own_local_rank_ = static_cast<LocalRank>(segment.ranks_.size());
    if (welcome.node_of_rank[rank] == welcome.node_of_rank[welcome.rank]) segment.ranks_.push_back(rank);
  }
  const std::size_t bytes = segment_bytes(segment.local_size());
  const int flags = MAP_NORESERVE | (memory ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
  void* base = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, memory.get(), 0);
  if (base == MAP_FAILED) return errno_error("map {} MiB of shared memory", bytes >> 20);
  ::madvise(base, bytes, MADV_DONTDUMP);  // a core dump would allocate every page of it
  ::madvise(base, bytes, MADV_NOHUGEPAGE);
  segment.base_ = static_cast<std::byte*>(base);

  if (const std::uint32_t version = static_cast<Board*>(base)->version; memory && version != board_version) {
    return make_error("the job's shared memory has version {}, and this library reads {}", version, board_version);
  }
  if (!agree_on_dialect(segment.base_)) return make_error("a rank on this node has {}", other_dialect);
  if (memory) prefer_own_numa_node(segment.area(segment.own_local_rank_));
  segment.doorbell(segment.own_local_rank_).pid.store(::getpid());
  return segment;
}

std::optional<LocalRank> Segment::local_rank_of(ProcessIndex process) const {
  const ProcessIndex distance = process - ranks_.front();  // most often a node's ranks are consecutive
  if (distance < ranks_.size() && ranks_[distance] == process) return static_cast<LocalRank>(distance);
  const auto found = std::lower_bound(ranks_.begin(), ranks_.end(), process);
  if (found == ranks_.end() || *found != process) return std::nullopt;
  return static_cast<LocalRank>(found - ranks_.begin());
}

}  // namespace mpid::transport

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "libmpi/transport/shm/segment.hpp"

namespace mpid::transport {

// The kernel uses `rep movsb`, which on AMD's processors crawls if the target lies just after the source within a page.
bool kernel_copies_well(const std::byte* to, std::uint64_t from_address);

// The private memory of another rank of this node, as far as the kernel lets us copy from and to it.
class RemoteMemory {
 public:
  // Lets the other ranks of `supervisor` at ours.
  static void offer_ours(const Segment& segment);

  RemoteMemory(const Segment& segment, LocalRank local_rank) : segment_(segment), local_rank_(local_rank) {}

  bool is_reachable();  // ask only once the rank has been heard from
  bool read(std::span<std::byte> into, std::uint64_t address);
  bool write(std::span<const std::byte> from, std::uint64_t address);

 private:
  enum class Access : std::uint8_t { unknown, granted, denied };

  const Segment& segment_;
  LocalRank local_rank_;
  Access access_ = Access::unknown;
};

}  // namespace mpid::transport

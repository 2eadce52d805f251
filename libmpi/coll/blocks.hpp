// Data that has one block for each rank, or each neighbour.
#pragma once

#include <cstdint>

#include "libmpi/coll/schedule.hpp"
#include "libmpi/coll/tree.hpp"

namespace mpid::coll {

// Either all blocks have the shape of the first, or each is listed. The choice of algorithm may depend on which it is.
struct Blocks {
  Buffer first;
  Count stride_bytes = 0;
  const Buffer* listed = nullptr;

  static Blocks contiguous(const void* start, std::uint64_t block_bytes) {
    return {.first = bytes_at(start, block_bytes), .stride_bytes = static_cast<Count>(block_bytes)};
  }

  bool uniform() const { return listed == nullptr; }

  Buffer operator[](int index) const {
    if (listed != nullptr) return listed[index];
    return {datatype::Datatype::displaced(first.base, index * stride_bytes), first.bytes, first.layout};
  }

  std::uint64_t total_bytes(int count) const;
};

// The blocks as contiguous bytes, so that several can travel in one message. If they are not contiguous in the host's
// memory, this is a copy.
class PackedBlocks {
 public:
  // `order` lists the blocks by index; null means ascending order.
  PackedBlocks(Schedule& schedule, const Blocks& blocks, int count, const int* order = nullptr);

  Buffer operator()(MemberRange positions) const {
    return bytes_at(start_ + offsets_[positions.first], offsets_[positions.last] - offsets_[positions.first]);
  }

  void fill_from_blocks();
  void copy_to_blocks();

 private:
  Buffer block(int position) const { return blocks_[order_ != nullptr ? order_[position] : position]; }

  Schedule& schedule_;
  Blocks blocks_;
  int count_;
  const int* order_;
  std::uint64_t* offsets_;
  std::byte* start_ = nullptr;
  bool is_copy_ = false;
  Buffer adjacent_;  // all blocks, if they are contiguous on a GPU, where each copy has a high price
};

}  // namespace mpid::coll

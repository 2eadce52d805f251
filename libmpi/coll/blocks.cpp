#include "libmpi/coll/blocks.hpp"

namespace mpid::coll {

std::uint64_t Blocks::total_bytes(int count) const {
  if (uniform()) return first.bytes * count;
  std::uint64_t total = 0;
  for (int index = 0; index < count; ++index) total += listed[index].bytes;
  return total;
}

PackedBlocks::PackedBlocks(Schedule& schedule, const Blocks& blocks, int count, const int* order)
    : schedule_(schedule),
      blocks_(blocks),
      count_(count),
      order_(order),
      offsets_(schedule.scratch().take_array<std::uint64_t>(count + 1)) {
  offsets_[0] = 0;
  for (int position = 0; position < count; ++position) {
    const Buffer data = block(position);
    offsets_[position + 1] = offsets_[position] + data.bytes;
    if (data.bytes == 0) continue;
    if (offsets_[position] == 0) start_ = data.base;
    is_copy_ |= data.layout != nullptr ||
                data.base != datatype::Datatype::displaced(start_, static_cast<Count>(offsets_[position]));
  }
  if (is_copy_) start_ = schedule.scratch().take(offsets_[count]);
}

void PackedBlocks::fill_from_blocks() {
  for (int position = 0; is_copy_ && position < count_; ++position)
    schedule_.copy(block(position), (*this)({position, position + 1}));
}

void PackedBlocks::copy_to_blocks() {
  for (int position = 0; is_copy_ && position < count_; ++position)
    schedule_.copy((*this)({position, position + 1}), block(position));
}

}  // namespace mpid::coll

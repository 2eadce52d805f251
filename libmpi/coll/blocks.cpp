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
  Buffer first;
  bool are_adjacent = true;
  for (int position = 0; position < count; ++position) {
    const Buffer data = block(position);
    offsets_[position + 1] = offsets_[position] + data.bytes;
    if (data.bytes == 0) continue;
    if (offsets_[position] == 0) first = data;
    are_adjacent &= data.is_contiguous() && data.layout == first.layout &&
                    data.base == datatype::Datatype::displaced(first.base, static_cast<Count>(offsets_[position]));
  }
  is_copy_ = !are_adjacent || first.is_on_gpu();
  start_ = is_copy_ ? schedule.scratch().take(offsets_[count]) : first.base;
  if (is_copy_ && are_adjacent) adjacent_ = first.part(0, offsets_[count]);
}

void PackedBlocks::fill_from_blocks() {
  if (adjacent_.bytes != 0) return schedule_.copy(adjacent_, (*this)({0, count_}));
  for (int position = 0; is_copy_ && position < count_; ++position)
    schedule_.copy(block(position), (*this)({position, position + 1}));
}

void PackedBlocks::copy_to_blocks() {
  if (adjacent_.bytes != 0) return schedule_.copy((*this)({0, count_}), adjacent_);
  for (int position = 0; is_copy_ && position < count_; ++position)
    schedule_.copy((*this)({position, position + 1}), block(position));
}

}  // namespace mpid::coll

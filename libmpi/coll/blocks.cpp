#include "libmpi/coll/blocks.hpp"

namespace mpid::coll {

std::uint64_t Blocks::total_bytes(int count) const {
  if (alike()) return first.bytes * count;
  std::uint64_t total = 0;
  for (int index = 0; index < count; ++index) total += listed[index].bytes;
  return total;
}

BlockRow::BlockRow(Schedule& schedule, const Blocks& blocks, int count, const int* order)
    : schedule_(schedule),
      blocks_(blocks),
      count_(count),
      order_(order),
      offsets_(schedule.scratch().take_array<std::uint64_t>(count + 1)) {
  offsets_[0] = 0;
  for (int place = 0; place < count; ++place) {
    const Buffer data = block(place);
    offsets_[place + 1] = offsets_[place] + data.bytes;
    if (data.bytes == 0) continue;
    if (offsets_[place] == 0) start_ = data.base;
    is_copy_ |= data.layout != nullptr ||
                data.base != datatype::Datatype::displaced(start_, static_cast<Count>(offsets_[place]));
  }
  if (is_copy_) start_ = schedule.scratch().take(offsets_[count]);
}

void BlockRow::fill_from_blocks() {
  for (int place = 0; is_copy_ && place < count_; ++place) schedule_.copy(block(place), (*this)({place, place + 1}));
}

void BlockRow::copy_to_blocks() {
  for (int place = 0; is_copy_ && place < count_; ++place) schedule_.copy((*this)({place, place + 1}), block(place));
}

}  // namespace mpid::coll

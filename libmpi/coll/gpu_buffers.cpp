#include "libmpi/coll/gpu_buffers.hpp"

#include <algorithm>

#include "libmpi/coll/partial_result.hpp"
#include "libmpi/op/gpu_kernels.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {

Items place_items(Schedule& schedule, const Items& items, Count output_count) {
  Reduction reduction = schedule.reduction();
  const datatype::Datatype& type = *reduction.type;
  const Buffer input = type.buffer(items.input, items.count);
  const Buffer output = type.buffer(items.output, output_count);
  if (std::max(input.bytes, output.bytes) >= tuning.gpu.min_combined_bytes) {
    try {
      reduction.gpu = op::gpu_that_combines(*reduction.op, type, {input, output});
    } catch (const MpiError&) {  // the rank must still take part, and its first copy meets the error again
    }
    schedule.set_reduction(reduction);
    if (reduction.gpu != nullptr) return items;
  }
  const ItemArrays arrays(schedule);
  Items placed = items;
  std::byte* copy = nullptr;
  if (input.is_on_gpu()) {
    placed.input = copy = arrays.take(items.count);
    schedule.copy(input, type.host_buffer(copy, items.count));
  }
  if (items.output == items.input && copy != nullptr) {
    placed.output = copy;
  } else if (output.is_on_gpu()) {
    placed.output = arrays.take(output_count);
  }
  if (output.is_on_gpu()) schedule.copy_at_end(type.host_buffer(placed.output, output_count), output);
  return placed;
}

HostBlocks::HostBlocks(Schedule& schedule, const Blocks& blocks, int count) : on_host_(blocks) {
  if (!blocks.first.is_on_gpu()) return;
  on_host_ = Blocks::contiguous(copy_.emplace(schedule, blocks, count)({0, count}).base, blocks.first.bytes);
}

void HostBlocks::read() {
  if (copy_) copy_->fill_from_blocks();
}

void HostBlocks::write_back() {
  if (copy_) copy_->copy_to_blocks();
}

}  // namespace mpid::coll

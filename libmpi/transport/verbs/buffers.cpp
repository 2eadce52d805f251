#include "libmpi/transport/verbs/buffers.hpp"

#include <sys/mman.h>

namespace mpid::transport::verbs {

Result<BufferBlock> BufferBlock::create(ibv_pd* domain, std::uint32_t count) {
  const std::size_t bytes = std::size_t{count} * buffer_bytes;
  BufferBlock block;
  block.memory_ = Mapping{bytes};
  if (block.memory_.start() == nullptr) return errno_error("mmap");
  // A child has no use for them, and fork() would have to copy pinned pages at once.
  if (::madvise(block.memory_.start(), bytes, MADV_DONTFORK) < 0) return errno_error("madvise");
  block.region_ = register_region(domain, {block.memory_.start(), bytes}, IBV_ACCESS_LOCAL_WRITE, Ordering::relaxed);
  if (!block.region_) return errno_error("ibv_reg_mr");
  return block;
}

Result<void> BufferPool::grow(ibv_pd* domain) {
  Result<BufferBlock> block = BufferBlock::create(domain, block_buffers);
  is_stunted_ = !block;
  if (!block) return block.error();
  for (std::uint32_t index = 0; index < block_buffers; ++index) free_.push_back((*block)[index]);
  blocks_.push_back(std::move(*block));
  return {};
}

PinnedBuffer BufferPool::take() {
  const PinnedBuffer buffer = free_.back();
  free_.pop_back();
  return buffer;
}

}  // namespace mpid::transport::verbs

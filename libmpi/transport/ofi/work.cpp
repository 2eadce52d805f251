#include "libmpi/transport/ofi/work.hpp"

#include <sys/mman.h>

namespace mpid::transport::ofi {

Result<void> WorkPool::grow() {
  constexpr std::size_t stride_bytes = buffer_bytes + piece_alignment;  // or all would start in one set of the cache
  constexpr std::size_t bytes = block_works * stride_bytes;
  Block block{Mapping{bytes}};
  std::byte* next = block.memory.start();
  if (next == nullptr) return errno_error("mmap");
  // A child has no use for them, and fork() would have to copy pinned pages at once.
  if (::madvise(next, bytes, MADV_DONTFORK) < 0) return errno_error("madvise");
  if (endpoint_.needs_local_registration()) {
    const std::uint64_t access = FI_SEND | FI_RECV | (endpoint_.has_remote_memory() ? FI_READ | FI_WRITE : 0);
    Result<Registration> registration = endpoint_.register_memory({next, bytes}, access);
    if (!registration) return registration.error();
    block.registration = std::move(*registration);
  }
  Block& added = blocks_.emplace_back(std::move(block));
  for (Work& work : added.works) {
    work.buffer = std::exchange(next, next + stride_bytes);
    work.descriptor = added.registration.descriptor();
    free_.push_back(&work);
  }
  return {};
}

bool WorkPool::try_to_grow() {
  if (blocks_.size() < max_blocks_ && grow()) return true;
  max_blocks_ = blocks_.size();
  return false;
}

}  // namespace mpid::transport::ofi

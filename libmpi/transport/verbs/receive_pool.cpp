#include "libmpi/transport/verbs/receive_pool.hpp"

#include <algorithm>

namespace mpid::transport::verbs {

Result<void> ReceivePool::create(ibv_pd* domain, std::uint32_t most_buffers) {
  domain_ = domain;
  most_buffers_ = most_buffers;
  ibv_srq_init_attr wanted{.attr = {.max_wr = most_buffers, .max_sge = 1}};
  queue_.reset(library().ibv_create_srq(domain, &wanted));
  if (!queue_) return errno_error("ibv_create_srq");
  return {};
}

Result<void> ReceivePool::add_sender(std::uint32_t its_queue_depth) {
  most_under_way_ += its_queue_depth;
  return size_ == 0 ? grow() : Result<void>{};
}

Result<void> ReceivePool::repost() {
  for (const std::uint64_t index : taken_) {
    if (Result<void> posted = post(index); !posted) return posted;
  }
  taken_.clear();
  if (backlog_ < size_ / 2) return {};
  backlog_ = 0;
  const std::uint64_t wanted = std::min(std::uint64_t{2} * size_, most_under_way_);
  while (size_ < wanted && size_ < most_buffers_) {
    if (!grow()) most_buffers_ = size_;  // it works without, only more slowly
  }
  return {};
}

Result<void> ReceivePool::grow() {
  const std::uint32_t count = std::min(block_buffers, most_buffers_ - size_);
  Result<BufferBlock> block = BufferBlock::create(domain_, count);
  if (!block) return block.error();
  blocks_.push_back(std::move(*block));
  Result<void> posted;
  for (const std::uint32_t end = size_ + count; posted && size_ < end; ++size_) posted = post(size_);
  return posted;
}

Result<void> ReceivePool::post(std::uint64_t index) {
  const PinnedBuffer pinned = buffer(index);
  ibv_sge part{reinterpret_cast<std::uintptr_t>(pinned.start), buffer_bytes, pinned.key};
  ibv_recv_wr request{.wr_id = index, .sg_list = &part, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  return outcome("ibv_post_srq_recv", ::ibv_post_srq_recv(queue_.get(), &request, &refused));
}

}  // namespace mpid::transport::verbs

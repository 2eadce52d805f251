// The buffers in which a device puts the frames of all peers, and their shared receive queue.
//
// A sender that finds none has to wait and try again. So the pool doubles whenever half of it has filled before the
// rank could catch up, until it holds all that its senders can have under way. It never shrinks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libmpi/transport/verbs/buffers.hpp"

namespace mpid::transport::verbs {

class ReceivePool {
 public:
  static constexpr std::uint32_t block_buffers = 256;
  static constexpr std::uint32_t max_buffers = 4095;  // devices add one, and round up to a power of two

  Result<void> create(ibv_pd* domain, std::uint32_t most_buffers);  // with no buffers yet
  ibv_srq* queue() const { return queue_.get(); }
  std::uint32_t size() const { return size_; }

  Result<void> add_sender(std::uint32_t its_queue_depth);  // the first brings the first buffers
  void remove_sender(std::uint32_t its_queue_depth) { most_under_way_ -= its_queue_depth; }

  // The bytes are valid until the next repost().
  std::span<const std::byte> take(const ibv_wc& completion) {
    taken_.push_back(completion.wr_id);
    ++backlog_;
    return {buffer(completion.wr_id).start, completion.byte_len};
  }
  std::size_t taken() const { return taken_.size(); }
  void note_caught_up() { backlog_ = 0; }
  Result<void> repost();

 private:
  PinnedBuffer buffer(std::uint64_t index) const { return blocks_[index / block_buffers][index % block_buffers]; }
  Result<void> grow();
  Result<void> post(std::uint64_t index);

  ibv_pd* domain_ = nullptr;
  std::vector<BufferBlock> blocks_;
  Owned<ibv_srq> queue_;
  std::vector<std::uint64_t> taken_;
  std::uint32_t size_ = 0;
  std::uint32_t most_buffers_ = 0;
  std::uint64_t most_under_way_ = 0;
  std::uint32_t backlog_ = 0;  // taken since no more were waiting
};

}  // namespace mpid::transport::verbs

#include "libmpi/transport/verbs/queue_pair.hpp"

#include <cstring>

namespace mpid::transport::verbs {
namespace {

constexpr std::uint32_t batches_per_queue = 8;

std::uint64_t address_of(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

ibv_send_wr rdma_request(ibv_wr_opcode opcode, RemoteAddress remote, Rail rail) {
  return {
      .opcode = opcode, .send_flags = IBV_SEND_SIGNALED, .wr = {.rdma = {remote.address, remote_key(remote, rail)}}};
}

ibv_sge registered_part(Piece piece, const Registration& registration, Rail rail) {
  return {address_of(piece.data->base + piece.offset), piece.bytes, registration.local_key(rail)};
}

}  // namespace

bool QueuePair::has_room(bool needs_buffer, std::uint32_t depth) const {
  return posted_ - retired_ < depth && device_.awaited_completions < device_.sends.depth &&
         (!needs_buffer || (held_buffers_ < max_held_buffers && !device_.send_buffers.empty()));
}

bool QueuePair::make_room(bool needs_buffer, std::uint32_t depth) {
  if (has_room(needs_buffer, depth)) return true;
  reap(device_);
  BufferPool& pool = device_.send_buffers;
  if (needs_buffer && pool.empty() && pool.may_grow() && !pool.grow(device_.domain.get())) return false;
  return has_room(needs_buffer, depth);
}

bool QueuePair::send(const FrameHeader* header, Piece piece) {
  return post_copy_of(header, piece, {.opcode = IBV_WR_SEND}, depth_);
}

bool QueuePair::send_probe() {
  if (!make_room(true, depth_)) return false;
  const PinnedBuffer buffer = device_.send_buffers.take();
  std::memset(buffer.start, 0, buffer_bytes);
  post({.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED}, {address_of(buffer.start), buffer_bytes, buffer.key},
       {.buffer = buffer});
  return true;
}

bool QueuePair::send_empty() {
  if (!make_room(false, depth_)) return false;
  post({.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED}, {}, {});
  return true;
}

// Completions that were queued before point at this object, so they are taken now.
void QueuePair::close() {
  device_.receive_buffers.remove_sender(std::exchange(depth_, 0));
  pair_.reset();
  reap(device_);
  retire_up_to(posted_);
}

// Copies leave half of the queue to frames.
bool QueuePair::write(Piece piece, const Registration& registration, RemoteAddress to) {
  const ibv_send_wr request = rdma_request(IBV_WR_RDMA_WRITE, to, device_.rail);
  if (!registration) return post_copy_of(nullptr, piece, request, depth_ / 2);
  if (!make_room(false, depth_ / 2)) return false;
  post(request, registered_part(piece, registration, device_.rail), {});
  return true;
}

// A read beyond the peer's limit would wait in the device, and hold back all frames behind it.
bool QueuePair::read(Piece piece, const Registration& registration, RemoteAddress from) {
  if (reads_ == read_depth_ || !make_room(!registration, depth_ / 2)) return false;
  ++reads_;
  const ibv_send_wr request = rdma_request(IBV_WR_RDMA_READ, from, device_.rail);
  if (registration) {
    post(request, registered_part(piece, registration, device_.rail), {.is_read = true});
  } else {
    post_fetch(piece, request);
  }
  return true;
}

// The peer's device executes atomics in order, and a read after them. But it may put a read off until after a later
// atomic, so that one waits here.
bool QueuePair::apply(const Atomic& atomic, Piece found, RemoteAddress word) {
  if (atomic.kind == Atomic::Kind::load) {
    if (!read(found, {}, word)) return false;
    last_load_ = posted_;
    return true;
  }
  if (retired_ < last_load_ || reads_ == read_depth_ || !make_room(true, depth_ / 2)) return false;
  ++reads_;
  const bool adds = atomic.kind == Atomic::Kind::add;
  post_fetch(found, {.opcode = adds ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_ATOMIC_CMP_AND_SWP,
                     .send_flags = IBV_SEND_SIGNALED,
                     .wr = {.atomic = {.remote_addr = word.address,
                                       .compare_add = adds ? atomic.operand : atomic.expected,
                                       .swap = adds ? 0 : atomic.operand,
                                       .rkey = remote_key(word, device_.rail)}}});
  return true;
}

void QueuePair::post_fetch(Piece landing, ibv_send_wr request) {
  const PinnedBuffer buffer = device_.send_buffers.take();
  post(request, {address_of(buffer.start), landing.bytes, buffer.key},
       {.buffer = buffer, .landing = landing, .is_read = true});
}

bool QueuePair::post_copy_of(const FrameHeader* header, Piece piece, ibv_send_wr request, std::uint32_t depth) {
  const std::uint32_t header_bytes = header != nullptr ? sizeof *header : 0;
  const std::uint32_t bytes = header_bytes + piece.bytes;
  const bool is_inline = bytes <= inline_bytes_;
  if (!make_room(!is_inline, depth)) return false;

  alignas(piece_alignment) std::byte staging[max_inline_bytes];
  const PinnedBuffer buffer = is_inline ? PinnedBuffer{} : device_.send_buffers.take();
  std::byte* start = is_inline ? staging : buffer.start;
  if (header != nullptr) std::memcpy(start, header, sizeof *header);
  piece.data->pack(piece.offset, {start + header_bytes, piece.bytes});
  if (is_inline) request.send_flags |= IBV_SEND_INLINE;
  // The buffer of an unsignalled send comes back only with a later send to the same peer, which may never follow.
  if (!is_inline && device_.send_buffers.is_half_empty()) request.send_flags |= IBV_SEND_SIGNALED;
  post(request, {address_of(start), bytes, buffer.key}, {.buffer = buffer});
  return true;
}

void QueuePair::post(ibv_send_wr request, ibv_sge part, Work work) {
  if (++unsignalled_ >= depth_ / batches_per_queue) request.send_flags |= IBV_SEND_SIGNALED;
  work.pair = this;
  work.number = ++posted_;
  work.is_signalled = (request.send_flags & IBV_SEND_SIGNALED) != 0;
  if (work.is_signalled) {
    unsignalled_ = 0;
    ++device_.awaited_completions;
  }
  if (work.buffer.start != nullptr) ++held_buffers_;
  request.wr_id = address_of(&(works_[work.number % max_depth] = work));
  request.sg_list = &part;
  request.num_sge = part.length > 0 ? 1 : 0;  // to some devices, a length of 0 means 2 GiB
  ibv_send_wr* refused = nullptr;
  if (const int error_number = ::ibv_post_send(pair_.get(), &request, &refused); error_number != 0) {
    owner_.on_failure(outcome("ibv_post_send", error_number).error().message());
  }
}

void QueuePair::retire_up_to(std::uint64_t number) {
  while (retired_ < number) {
    const Work& work = works_[++retired_ % max_depth];
    if (work.is_read) --reads_;
    if (work.is_signalled) --device_.awaited_completions;
    if (work.buffer.start == nullptr) continue;
    const Piece& landing = work.landing;
    if (landing.data != nullptr) landing.data->unpack(landing.offset, {work.buffer.start, landing.bytes});
    device_.send_buffers.give_back(work.buffer);
    --held_buffers_;
  }
}

void QueuePair::reap(Device& device) {
  constexpr int batch = 16;
  ibv_wc completions[batch];
  for (int count = batch; count == batch;) {
    count = ::ibv_poll_cq(device.sends.queue.get(), batch, completions);
    if (count < 0) device.is_broken = true;
    for (int index = 0; index < count; ++index) {
      const ibv_wc& completion = completions[index];
      const Work& work = *reinterpret_cast<const Work*>(completion.wr_id);
      if (completion.status != IBV_WC_SUCCESS)
        work.pair->owner_.on_failure(library().ibv_wc_status_str(completion.status));
      work.pair->retire_up_to(work.number);
    }
  }
}

}  // namespace mpid::transport::verbs

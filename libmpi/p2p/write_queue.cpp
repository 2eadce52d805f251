#include "libmpi/p2p/write_queue.hpp"

namespace mpid::p2p {

WriteQueue::~WriteQueue() {
  if (link_.is_linked()) backlog_.queues_.remove(*this);
}

void WriteQueue::post_header(const FrameHeader& header) {
  MPID_ASSERT(!transport::has_payload(header.kind));
  if (closed_ || (!busy_ && channel_.try_write(header, {}))) return;
  posted_.push_back(header);
  flush();
}

// A frame to ourselves arrives inside write(), and its answer then calls this again. The outer call writes that too.
bool WriteQueue::flush() {
  if (flushing_ || closed_) return false;
  flushing_ = busy_ = true;
  bool wrote = false;
  for (;;) {
    if (!has_frame_) take_next_frame();
    if (!has_frame_) break;
    const std::uint64_t before = frame_.written;
    has_frame_ = !channel_.write(frame_);
    wrote |= !has_frame_ || frame_.written != before;
    if (has_frame_) break;
    if (frame_is_supplied_) supplier_.on_frame_written();
  }
  flushing_ = false;
  busy_ = has_frame_;
  if (busy_ != link_.is_linked()) busy_ ? backlog_.queues_.push_back(*this) : backlog_.queues_.remove(*this);
  return wrote;
}

void WriteQueue::close() {
  closed_ = busy_ = true;
  posted_ = {};
  if (link_.is_linked()) backlog_.queues_.remove(*this);
}

void WriteQueue::take_next_frame() {
  frame_is_supplied_ = posted_.empty();
  if (frame_is_supplied_) return supplier_.supply_frame();
  frame_ = {posted_.front()};
  posted_.pop_front();
  has_frame_ = true;
}

bool Backlog::flush() {
  bool wrote = false;
  for (WriteQueue* queue = queues_.first(); queue != nullptr;) {
    WriteQueue* next = queues_.after(*queue);
    wrote |= queue->flush();
    queue = next;
  }
  return wrote;
}

void Backlog::wake_when_writable() {
  for (WriteQueue* queue = queues_.first(); queue != nullptr; queue = queues_.after(*queue)) {
    queue->channel_.wake_when_writable();
  }
}

}  // namespace mpid::p2p

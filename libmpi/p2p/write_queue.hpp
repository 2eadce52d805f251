// The frames that wait for one channel. A channel takes a frame in parts, and nothing may overtake that frame.
#pragma once

#include <cstdint>

#include "libmpi/p2p/frame_codec.hpp"
#include "libmpi/p2p/frame_events.hpp"
#include "libmpi/support/fifo.hpp"
#include "libmpi/support/list.hpp"
#include "libmpi/transport/channel.hpp"

namespace mpid::p2p {

class Backlog;

// Control frames go first, in the order of their posting. Messages and their data stay with the supplier until the
// channel can take them, so that they can still be cancelled, and use the credit that has come back meanwhile.
class WriteQueue {
 public:
  class Supplier {
   public:
    // Called when nothing else waits. If it has a frame, it calls supply() once, and may post frames that follow it.
    virtual void supply_frame() = 0;
    virtual void on_frame_written() = 0;  // the one that it has supplied

   protected:
    ~Supplier() = default;
  };

  WriteQueue(transport::ProcessIndex process, transport::Channel& channel, Supplier& supplier, Backlog& backlog)
      : channel_(channel), process_(process), supplier_(supplier), backlog_(backlog) {}
  WriteQueue(const WriteQueue&) = delete;
  ~WriteQueue();

  transport::ProcessIndex process() const { return process_; }
  transport::Channel& channel() const { return channel_; }
  bool is_busy() const { return busy_; }
  // Those written or waiting that do not start a message. Peer counts the others.
  std::uint64_t control_frames() const { return control_frames_; }

  // Writes the whole frame now, or does nothing.
  template <class Frame>
  bool try_write(const Frame& frame, const Buffer& payload = {}) {
    if (busy_ || !channel_.try_write(encode(frame), payload)) return false;
    note(frame);
    return true;
  }

  // For a frame without a payload, which is written now or as soon as possible.
  template <class Frame>
  void post(const Frame& frame) {
    note(frame);
    post_header(encode(frame));
  }

  template <class Frame>
  void supply(const Frame& frame, const Buffer& data = {}, std::uint64_t offset = 0) {
    note(frame);
    MPID_ASSERT(flushing_ && !has_frame_);
    encode_into(frame_.header, frame);
    frame_.data = data;
    frame_.offset = offset;
    frame_.written = 0;
    has_frame_ = true;
  }

  // Writes as much as the channel takes, and returns whether that was anything. Call it when the supplier has more.
  bool flush();

  // Drops all frames, now and later. It counts as busy from then on, which keeps the fast path away.
  void close();
  bool is_closed() const { return closed_; }

 private:
  friend class Backlog;

  template <class Frame>
  void note(const Frame& frame) {
    if (!starts_message<Frame>) ++control_frames_;
    record_frame(sent_to, process_, frame);
  }

  void post_header(const FrameHeader& header);
  void take_next_frame();

  transport::Channel& channel_;
  bool busy_ = false;
  bool closed_ = false;
  bool flushing_ = false;
  bool has_frame_ = false;
  bool frame_is_supplied_ = false;
  transport::ProcessIndex process_;
  transport::OutgoingFrame frame_;
  Fifo<FrameHeader> posted_;
  std::uint64_t control_frames_ = 0;
  Supplier& supplier_;
  Backlog& backlog_;
  Link<WriteQueue> link_;
};

// The write queues whose channels are full.
class Backlog {
 public:
  bool empty() const { return queues_.empty(); }
  bool flush();  // returns whether anything was written
  void wake_when_writable();

 private:
  friend class WriteQueue;

  List<WriteQueue, &WriteQueue::link_> queues_;
};

}  // namespace mpid::p2p

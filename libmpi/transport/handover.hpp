// The TCP channel beside a fabric's. It carries a pair's first frames, and between them the fabric's markers.
#pragma once

#include <list>

#include "libmpi/transport/channel.hpp"

namespace mpid::transport {

class Handover {
 public:
  explicit Handover(Channel& tcp) : tcp_(tcp) {}

  // As Channel::write(). Until it has returned true, markers wait and the frame has to stay on TCP.
  bool write(OutgoingFrame& frame) {
    is_within_frame_ = !tcp_.write(frame);
    flush();
    return !is_within_frame_;
  }
  bool is_within_frame() const { return is_within_frame_; }

  // Both return whether no marker is left to write.
  bool say(const FrameHeader& marker) {
    markers_.push_back({marker});
    return flush();
  }
  bool flush() {
    while (!markers_.empty() && !is_within_frame_ && tcp_.write(markers_.front())) markers_.pop_front();
    return markers_.empty();
  }
  bool has_markers() const { return !markers_.empty(); }
  void drop_markers() { markers_.clear(); }

 private:
  Channel& tcp_;
  bool is_within_frame_ = false;
  std::list<OutgoingFrame> markers_;
};

}  // namespace mpid::transport

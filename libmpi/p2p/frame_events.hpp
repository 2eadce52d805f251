// Frames in the event ring. A short message takes only a few dozen instructions, so the eager path records its frames
// only in builds with assertions.
#pragma once

#include "libmpi/p2p/frames.hpp"
#include "libmpi/support/assertion.hpp"
#include "libmpi/support/event_ring.hpp"

namespace mpid::p2p {

inline constexpr const char* sent_to = "to rank {}";
inline constexpr const char* received_from = "from rank {}";

template <class Frame>
void record_frame(const char* heading, transport::ProcessIndex process, Frame frame) {
  if (Frame::kind == FrameKind::eager && !checks_assertions) return;
  frame.fields([&](auto... fields) { event_ring.record(heading, process, Frame::text, fields...); });
}

}  // namespace mpid::p2p

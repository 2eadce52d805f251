#pragma once

#include "libmpi/transport/channel.hpp"

namespace mpid::transport {

// The channel from a process to itself. A frame has arrived by the time that write() returns.
class SelfChannel final : public Channel {
 public:
  SelfChannel(ProcessIndex self, SinkOf sink_of) : Channel(uncounted), self_(self), sink_of_(sink_of) {}

  bool write(OutgoingFrame& frame) override {
    FrameSink& sink = sink_of_(self_);
    sink.begin(frame.header);
    const std::uint64_t bytes = frame.header.payload_bytes();
    if (frame.data.layout == nullptr) {
      if (bytes > 0) sink.absorb({frame.data.base + frame.offset, bytes});
      return true;
    }
    alignas(piece_alignment) std::byte staging[8192];
    for (std::uint64_t done = 0; done < bytes; done += sizeof staging) {
      const std::span<std::byte> piece{staging, std::min<std::uint64_t>(sizeof staging, bytes - done)};
      frame.data.pack(frame.offset + done, piece);
      sink.absorb(piece);
    }
    return true;
  }

 private:
  static inline constinit std::uint64_t uncounted = 0;

  ProcessIndex self_;
  SinkOf sink_of_;
};

}  // namespace mpid::transport

// The two ends of a channel, for testing a network. Each frame has its number in its header and all over its payload.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "libmpi/transport/channel.hpp"
#include "tests/unit/catch.hpp"

namespace mpid::transport {

struct NumberedSource {
  explicit NumberedSource(Channel& channel) : channel(channel) {}

  // It sends nothing while the last frame waits.
  void send(std::size_t bytes) {
    if (!flush()) return;
    payload.assign(bytes, static_cast<std::byte>(sent));
    frame = {{.wide = {bytes, sent++}, .kind = FrameKind::eager}, bytes_at(payload.data(), bytes)};
    if (channel.try_write(frame->header, frame->data)) frame.reset();
    flush();
  }
  bool flush() {
    if (frame && channel.write(*frame)) frame.reset();
    return !frame;
  }

  Channel& channel;
  std::vector<std::byte> payload;
  std::optional<OutgoingFrame> frame;
  std::uint64_t sent = 0;
};

struct NumberedSink final : FrameSink {
  void on_header(const FrameHeader& header) override {
    if (header.wide[1] != arrived) FAIL("frame " << header.wide[1] << " has come in the place of " << arrived);
    payload.resize(header.payload_bytes());
    land_in(bytes_at(payload.data(), payload.size()), 0);
  }
  void on_payload_end() override {
    if (payload != std::vector(payload.size(), static_cast<std::byte>(arrived))) FAIL("a payload is damaged");
    ++arrived;
  }

  std::vector<std::byte> payload;
  std::uint64_t arrived = 0;
};

}  // namespace mpid::transport

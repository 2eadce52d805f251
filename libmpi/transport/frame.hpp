// What channels carry: a header of 32 bytes, and for three kinds of frame a payload.
//
// A network needs only a frame's kind and the size of its payload. p2p/frames.hpp gives the other fields their names.
#pragma once

#include <cstdint>

#include "libmpi/support/buffer.hpp"

namespace mpid::transport {

enum class FrameKind : std::uint8_t {
  // The engine's frames that have a payload.
  eager,
  offer_with_data,
  data,
  // Those that the other process waits for.
  placed,
  spoiled,
  source,
  gpu_source,
  offer,
  starved_offer,
  accept_part,
  accept,
  retract_eager,
  retract_offer,
  // Those that it may no longer need.
  credit,
  retracted,
  fetched,
  revocation,
  // The networks' own markers, which the engine never sees.
  moved,
  continued,
  goodbye,
  handshake,
  recalled,
  returned,
  bridging,
};

constexpr bool has_payload(FrameKind kind) { return kind <= FrameKind::data; }
// Whether a frame without a payload follows at once, and this one is of no use before that.
constexpr bool is_prefix(FrameKind kind) { return kind == FrameKind::source; }
// Whether a correct program may cause such a frame to be sent to a process that has finalised.
constexpr bool may_cross_goodbye(FrameKind kind) { return kind >= FrameKind::credit; }
constexpr bool is_marker(FrameKind kind) { return kind >= FrameKind::moved; }

struct FrameHeader {
  std::uint64_t wide[2]{};  // if there is a payload, the first is its size
  std::uint32_t narrow[3]{};
  FrameKind kind{};
  std::uint8_t for_network[3]{};

  std::uint64_t payload_bytes() const { return has_payload(kind) ? wide[0] : 0; }
};
static_assert(sizeof(FrameHeader) == 32);

// Payloads are cut only at multiples of this, as Layout promises.
inline constexpr std::uint64_t piece_alignment = 64;

struct OutgoingFrame {
  FrameHeader header;
  Buffer data;
  std::uint64_t offset = 0;   // of the payload in `data`
  std::uint64_t written = 0;  // the channel's own record of how far it has come
};

}  // namespace mpid::transport

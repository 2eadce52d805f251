// What every transport gives the layer above: one ordered, reliable stream of frames to and from each process.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "libmpi/support/buffer.hpp"
#include "libmpi/transport/process_id.hpp"
#include "libmpi/transport/streaming_copy.hpp"

namespace mpid::transport {

enum class FrameKind : std::uint8_t {
  // The engine's, described in p2p/peer.hpp. Only the first two have a payload, of `bytes` bytes.
  eager,
  data,
  placed,
  source,
  offer,
  starved_offer,
  accept_part,
  accept,
  retract_eager,
  retract_offer,
  credit,
  retracted,
  fetched,
  // The transports' own.
  moved,
  continued,
  goodbye,
  verbs,
};

constexpr bool is_marker(FrameKind kind) { return kind >= FrameKind::moved; }

struct FrameHeader {
  std::uint64_t context = 0;
  std::int32_t source = 0;
  std::int32_t tag = 0;
  std::uint64_t bytes = 0;
  std::uint32_t number = 0;
  FrameKind kind{};
  std::uint8_t unused[3]{};

  std::uint64_t payload_bytes() const { return kind <= FrameKind::data ? bytes : 0; }
};
static_assert(sizeof(FrameHeader) == 32);

// Payloads are cut only at multiples of this, as Layout promises.
inline constexpr std::uint64_t piece_alignment = 64;

// For up to 32 bytes, where the call of memcpy would take longer than the copy.
inline void copy_short(std::byte* to, const std::byte* from, std::size_t bytes) {
  const auto both_ends = [&](std::size_t width) {
    std::memcpy(to, from, width);
    std::memcpy(to + bytes - width, from + bytes - width, width);
  };
  if (bytes >= 16) return both_ends(16);
  if (bytes >= 8) return both_ends(8);
  if (bytes >= 4) return both_ends(4);
  if (bytes >= 2) return both_ends(2);
  if (bytes == 1) *to = *from;
}

struct OutgoingFrame {
  FrameHeader header;
  Buffer data;
  std::uint64_t offset = 0;   // of the payload in `data`
  std::uint64_t written = 0;  // how far the channel has come, in its own terms
};

class Rdma;

// The way to one process. Nothing in it blocks.
class Channel {
 public:
  explicit Channel(std::uint64_t& bytes_counter) : bytes_sent(&bytes_counter) {}
  virtual ~Channel() = default;

  std::uint64_t* bytes_sent;  // the counter (vitals.hpp) of the transport that the next frame would take

  // Returns true once the frame will arrive without more help from this process. Until then, call it again with the
  // same frame and no other.
  virtual bool write(OutgoingFrame& frame) = 0;
  // Writes the whole frame or none of it. A channel may always decline.
  virtual bool try_write(const FrameHeader& /*header*/, const Buffer& /*payload*/) { return false; }
  // Has our next sleep end when a write that fell short can go on.
  virtual void wake_when_writable() {}

  // Some channels can copy straight from and to the other process's memory. A copy may still fail.
  virtual bool reaches_memory() { return false; }  // ask only once the process has been heard from
  virtual bool read_memory(std::span<std::byte> /*into*/, std::uint64_t /*address*/) { return false; }
  virtual bool write_memory(std::span<const std::byte> /*from*/, std::uint64_t /*address*/) { return false; }

  // Others have a device that does so in the background.
  virtual Rdma* rdma() { return nullptr; }
};

// The receiving end of one process's frames. A transport calls begin(), and then passes the payload on.
class Inflow {
 public:
  void begin(const FrameHeader& header) {
    left_ = header.payload_bytes();
    on_header(header);
    if (left_ == 0 && header.kind <= FrameKind::data) on_payload_end();
  }

  std::uint64_t left() const { return left_; }  // of the payload under way

  void absorb(std::span<const std::byte> piece) {
    const std::span<const std::byte> kept = piece.first(std::min<std::uint64_t>(piece.size(), room()));
    if (kept.size() <= 32 && into_.layout == nullptr) {
      copy_short(into_.base + offset_, kept.data(), kept.size());
    } else {
      past_cache_ ? copy_past_cache(into_.base + offset_, kept) : into_.unpack(offset_, kept);
    }
    advance(piece.size());
  }

  // Where a transport may put the next bytes itself, and then call advance(). Empty if they need absorb().
  std::span<std::byte> direct_room() const {
    if (into_.layout != nullptr || room() == 0) return {};
    return {into_.base + offset_, std::min(left_, room())};
  }
  void advance(std::uint64_t bytes) {
    offset_ += bytes;
    left_ -= bytes;
    if (left_ == 0) on_payload_end();
  }

 protected:
  ~Inflow() = default;

  // For a frame with a payload it calls land_in(). Both may write to channels.
  virtual void on_header(const FrameHeader& header) = 0;
  virtual void on_payload_end() = 0;

  // What does not fit is dropped.
  void land_in(const Buffer& into, std::uint64_t offset, bool past_cache = false) {
    past_cache_ = past_cache && into.layout == nullptr;
    into_ = into;
    offset_ = offset;
  }

 private:
  std::uint64_t room() const { return into_.bytes > offset_ ? into_.bytes - offset_ : 0; }

  Buffer into_;
  std::uint64_t offset_ = 0;
  std::uint64_t left_ = 0;
  bool past_cache_ = false;
};

// Registered from above. An inflow lives for as long as its process can send.
using InflowOf = Inflow& (*)(ProcessIndex process);

}  // namespace mpid::transport

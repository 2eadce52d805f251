// The two ends of an ordered, reliable stream of frames between this process and another.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "libmpi/support/assertion.hpp"
#include "libmpi/support/buffer.hpp"
#include "libmpi/transport/frame.hpp"
#include "libmpi/transport/process_id.hpp"
#include "libmpi/transport/streaming_copy.hpp"

namespace mpid::transport {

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

// The sending end, which a network implements. Nothing in it blocks.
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
  // Makes our next sleep end as soon as an unfinished write can go on.
  virtual void wake_when_writable() {}
};

// The receiving end, which the engine implements. A network calls begin(), and then passes the payload on.
class FrameSink {
 public:
  void begin(const FrameHeader& header) {
    MPID_ASSERT(left_ == 0);
    left_ = header.payload_bytes();
    on_header(header);
    if (left_ == 0 && has_payload(header.kind)) on_payload_end();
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

  // Where a network may put the next bytes itself, and then call advance(). Empty if they need absorb().
  std::span<std::byte> direct_room() const {
    if (into_.layout != nullptr || room() == 0) return {};
    return {into_.base + offset_, std::min(left_, room())};
  }
  void advance(std::uint64_t bytes) {
    MPID_ASSERT(bytes <= left_);
    offset_ += bytes;
    left_ -= bytes;
    if (left_ == 0) on_payload_end();
  }

 protected:
  ~FrameSink() = default;

  // For a frame with a payload, on_header() calls land_in(). Both may write to channels.
  virtual void on_header(const FrameHeader& header) = 0;
  virtual void on_payload_end() = 0;

  // Says where the payload goes. What does not fit is dropped.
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

// The engine's function that finds a process's sink. A sink lives for as long as its process can send.
using SinkOf = FrameSink& (*)(ProcessIndex process);

}  // namespace mpid::transport

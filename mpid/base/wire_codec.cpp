#include "mpid/base/wire_codec.hpp"

namespace mpid::wire {

std::string encode_frame(const Frame& frame) {
  const auto size = static_cast<std::uint32_t>(frame.fields.size() + 1);
  std::string bytes{reinterpret_cast<const char*>(&size), sizeof size};
  bytes += static_cast<char>(frame.kind);
  return bytes + frame.fields;
}

Result<std::optional<Frame>> take_frame(std::string& received) {
  std::uint32_t size = 0;
  if (received.size() < sizeof size) return std::optional<Frame>{};
  std::memcpy(&size, received.data(), sizeof size);
  if (size == 0 || size > max_frame_bytes) {
    return make_error("a frame of {} bytes is outside the limits of 1 to {}", size, max_frame_bytes);
  }
  if (received.size() - sizeof size < size) return std::optional<Frame>{};
  Frame frame{static_cast<Kind>(received[sizeof size]), received.substr(sizeof size + 1, size - 1)};
  received.erase(0, sizeof size + size);
  return std::optional{std::move(frame)};
}

}  // namespace mpid::wire

#include "mpid/supervisor/node/streams/line_buffer.hpp"

namespace mpid {

std::string LineBuffer::add(std::string_view bytes) {
  if (bytes.empty()) return {};
  const std::size_t search_from = held_.empty() ? 0 : held_.size() - 1;
  held_ += bytes;
  std::string_view fresh = std::string_view{held_}.substr(search_from);
  if (const std::size_t newline = fresh.rfind('\n'); newline != std::string_view::npos) {
    ends_lines_with_both_ = newline > 0 && fresh[newline - 1] == '\r';
  }
  if (ends_lines_with_both_ && fresh.back() == '\r') fresh.remove_suffix(1);  // its newline is on the way

  std::size_t end = fresh.size();
  while (end > 0 && fresh[end - 1] != '\n' && fresh[end - 1] != '\r') --end;
  const std::size_t whole = end > 0 ? search_from + end : 0;
  if (search_from + fresh.size() - whole > max_line_bytes) return take_held();
  if (whole == 0) return {};
  std::string lines = std::exchange(held_, held_.substr(whole));
  lines.resize(whole);
  return lines;
}

std::optional<std::chrono::milliseconds> partial_line_hold(std::size_t burst_bytes, OutputSharing sharing) {
  constexpr std::size_t block_bytes = 4096;  // C's and Perl's buffers are multiples of it; no common one is smaller
  if (sharing == OutputSharing::none || burst_bytes < block_bytes) return std::chrono::milliseconds{250};
  if (sharing == OutputSharing::may_prompt && burst_bytes % block_bytes != 0) return std::chrono::seconds{2};
  return std::nullopt;
}

}  // namespace mpid

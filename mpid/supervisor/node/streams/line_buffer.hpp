#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace mpid {

// Cuts one stream into whole lines. A newline or a carriage return ends one.
class LineBuffer {
 public:
  static constexpr std::size_t max_line_bytes = 64 << 10;

  // Returns what may be written now, and holds the rest.
  std::string add(std::string_view bytes);
  std::string take_held() { return std::exchange(held_, {}); }
  bool holds() const { return !held_.empty(); }

 private:
  std::string held_;
  bool ends_lines_with_both_ = false;
};

// Whether a rank's partial line could be mixed with other ranks' text, and whether it could be a prompt.
enum class OutputSharing : std::uint8_t {
  none,        // a job's only rank, or one on a terminal, where programs write whole lines
  may_prompt,  // one of several, and it reads the job's input
  never_prompts
};

// How long to hold a partial line that ended a write of `burst_bytes`; no value means until the line is complete. A
// program that buffers in blocks cuts lines anywhere and may then compute for hours, while a prompt or a progress bar
// comes in a short write.
std::optional<std::chrono::milliseconds> partial_line_hold(std::size_t burst_bytes, OutputSharing sharing);

}  // namespace mpid

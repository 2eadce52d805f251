#pragma once

#include <cstddef>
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

}  // namespace mpid

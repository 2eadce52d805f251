#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "mpid/protocol/link.pb.h"

namespace mpid {

// What a supervisor does, for a job with log_level=debug. Nodes send their lines to the lead, which shows them.
// While the log is off, write() formats nothing. Test enabled() first where an argument is costly to compute.
class DebugLog {
 public:
  static constexpr std::size_t max_lines = 100'000;    // so that a reader who stalls costs bounded memory
  static constexpr std::size_t max_line_bytes = 1024;  // before escaping

  using Sink = std::function<void(const std::string& line)>;  // the line is printable, and has no newline

  void enable(Sink sink) { sink_ = std::move(sink); }
  bool enabled() const { return sink_ && lines_ <= max_lines; }

  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) const {
    if (enabled()) write_line(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  void write_line(std::string_view line) const;

  Sink sink_;
  mutable std::size_t lines_ = 0;
};

// A message for the log: its kind as in link.proto, and what it is about. It never has a payload, since those hold the
// job's environment and the ranks' secrets. Empty for the frequent kinds: input, output, rank_status and log.
std::string summarize(const protocol::ToNode& message);
std::string summarize(const protocol::ToLead& message);

}  // namespace mpid

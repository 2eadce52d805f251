// The daemon's log: lines on stderr, or structured entries when stderr is the journal.
// Messages are made printable here, so they may hold users' text. Any thread may log.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>
#include <utility>

namespace mpid {

enum class LogLevel : std::uint8_t { info, warning, error };

// With a `job`, the line starts with "job ID: " and the journal entry has the field MPID_JOB.
void write_log(LogLevel level, std::string_view job, std::string_view message);

template <class... Args>
void log_node(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  write_log(level, {}, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_job(LogLevel level, std::string_view job, fmt::format_string<Args...> format, Args&&... args) {
  write_log(level, job, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace mpid

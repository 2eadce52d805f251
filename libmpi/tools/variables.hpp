// What the tool interface shows: the job's settings as control variables, and the engine's counters.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "mpid/base/settings_table.hpp"

namespace mpid::tools {

// The rows of the job settings. They are read as text, and no tool can change them: all ranks must have the same.
std::span<const SettingRow> control_variables();

// Empty until the launcher has told us the value.
std::optional<std::string> control_value(const SettingRow& row);

struct PerformanceVariable {
  const char* name;
  const char* help;
  bool is_level;  // a read-only level that rises and falls; otherwise a counter
  std::uint64_t* value;
};

std::span<const PerformanceVariable> performance_variables();

// A tool's handle for a performance variable. For a counter it starts stopped at zero, and counts only while it runs.
class VariableHandle {
 public:
  explicit VariableHandle(const PerformanceVariable& variable) : variable(variable) {}

  std::uint64_t read() const;
  std::uint64_t exchange(std::uint64_t value);  // for counters: reads and writes without losing a count in between
  void set_running(bool running);

  const PerformanceVariable& variable;

 private:
  std::uint64_t now() const;

  bool running_ = false;
  std::uint64_t counted_ = 0;  // until the variable had the value `since_`
  std::uint64_t since_ = 0;
};

}  // namespace mpid::tools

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

// None while the launcher has yet to tell us.
std::optional<std::string> control_value(const SettingRow& row);

struct PerformanceVariable {
  const char* name;
  const char* help;
  bool is_level;  // it rises and falls, and can only be read; otherwise it counts
  std::uint64_t* value;
};

std::span<const PerformanceVariable> performance_variables();

// One tool's view of a variable. That of a counter begins stopped at zero, and counts while it runs.
class Gauge {
 public:
  explicit Gauge(const PerformanceVariable& variable) : variable(variable) {}

  std::uint64_t read() const;
  std::uint64_t exchange(std::uint64_t value);  // of a counter; loses no count between the reading and the writing
  void set_running(bool running);

  const PerformanceVariable& variable;

 private:
  std::uint64_t now() const;

  bool running_ = false;
  std::uint64_t counted_ = 0;  // until the variable had the value `since_`
  std::uint64_t since_ = 0;
};

}  // namespace mpid::tools

// The one table of settings. It feeds parsing, `mpictl config`, MPI_T and the commented mpid.toml.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"

namespace mpid {

enum class SettingScope : std::uint8_t { node, job };
enum class SettingShape : std::uint8_t { text, bare, list };  // how TOML writes it: "5s", 7117 or true, ["a", "b"]

struct SettingRow {
  const char* key;
  SettingScope scope;
  SettingShape shape;
  const char* default_text;
  const char* help;
  Result<void> (*parse)(std::string_view text, Settings& settings);  // a list is separated by commas
  std::string (*print)(const Settings& settings);                    // in a form that `parse` reads back
};

// A setting as text, which is how settings travel between processes.
struct SettingValue {
  std::string key;
  std::string text;
  std::string origin;  // "default", "/etc/mpid/mpid.toml:3", "MPID_SET_GRACE", "--set"
};

std::span<const SettingRow> setting_rows();
Result<const SettingRow*> find_setting(std::string_view key);  // the error suggests the nearest key

Settings default_settings();

// Errors start with the value's origin.
Result<void> apply_setting(const SettingValue& value, Settings& settings);

// The defaults, and then each value in turn. A node setting among them is an error.
Result<JobSettings> job_settings_from(std::span<const SettingValue> values);

// The MPID_SET_* variables, unchecked.
std::vector<SettingValue> environment_setting_values();

// The defaults, and then MPID_SET_*.
Result<JobSettings> job_settings_from_environment();

}  // namespace mpid

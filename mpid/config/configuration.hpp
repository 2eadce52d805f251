// Where settings come from. Later wins: the default, the node's file, the user's file, MPID_SET_*, --set.
//
// A job's settings are job_settings_from() the node's job_values(), followed by user_job_values().
#pragma once

#include <span>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings_table.hpp"
#include "mpid/config/hosts.hpp"
#include "mpid/config/toml_file.hpp"

namespace mpid {

inline constexpr const char* default_configuration_file = "/etc/mpid/mpid.toml";
inline constexpr int unlisted_host_name = ENXIO;  // the error number if `nodes` lacks the machine's own name

struct Configuration {
  Settings settings;
  HostGroups groups;
  std::vector<SettingValue> values;  // one for each row of the table, with its origin
  std::vector<TomlEntry> entries;    // all of the file, also what is for other nodes

  std::vector<SettingValue> job_values() const;  // the job settings that the file changes
};

// The defaults and the node's file, with the [node."PATTERN"] tables that match this node. An empty `path` means the
// default file, which may be absent. If `nodes` is set, this node must be among them. Errors start with "FILE:LINE".
Result<Configuration> load_configuration(const std::string& path = {});

// What the user changes, checked: ~/.config/mpid/config.toml, MPID_SET_*, and the KEY=VALUE of each --set.
Result<std::vector<SettingValue>> user_job_values(std::span<const std::string> set_options);

}  // namespace mpid

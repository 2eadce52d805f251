#include "mpid/config/configuration.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "mpid/base/host_names.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/node_pattern.hpp"

namespace mpid {
namespace {

constexpr std::string_view default_origin = "default";

// Totals over the tables of one file, for its limits: a short range can stand for many hosts.
struct Tables {
  static constexpr std::size_t max_hosts_in_all = 1 << 20;

  std::size_t hosts = 0;
  std::map<std::string, bool> matched_patterns;

  Result<void> count(std::size_t more_hosts) {
    if ((hosts += more_hosts) <= max_hosts_in_all) return {};
    return make_error("the groups and patterns name more than the limit of {} hosts in all", max_hosts_in_all);
  }
};

SettingValue value_of(const TomlEntry& entry) {
  return {.key = entry.keys.back(), .text = entry.text, .origin = entry.origin};
}

bool is_group(const TomlEntry& entry) { return entry.keys.size() == 2 && entry.keys[0] == "groups"; }
bool is_override(const TomlEntry& entry) { return entry.keys.size() == 3 && entry.keys[0] == "node"; }

Error misplaced(const TomlEntry& entry, std::string_view tables) {
  const std::span<const std::string> table{entry.keys.data(), entry.keys.size() - 1};
  return make_error("{}: {} cannot stand in the table {}; {}", entry.origin, in_quotes(entry.keys.back()),
                    in_quotes(join(table, ".")), tables);
}

SettingValue& value_for(Configuration& configuration, std::string_view key) {
  return *std::find_if(configuration.values.begin(), configuration.values.end(),
                       [key](const SettingValue& value) { return value.key == key; });
}

Result<void> apply(const TomlEntry& entry, Configuration& configuration) {
  const SettingValue value = value_of(entry);
  if (const Result<void> applied = apply_setting(value, configuration.settings); !applied) return applied.error();
  value_for(configuration, value.key) = value;
  return {};
}

// Gives this node its name as `nodes` spells it.
Result<void> identify(Configuration& configuration) {
  NodeSettings& node = configuration.settings.node;
  const bool is_stated = !node.name.empty();
  if (!is_stated) node.name = machine_name();
  if (!node.nodes.empty()) {
    const Result<std::size_t> index = find_node(node.nodes, node.name);
    if (!index) {
      return Error{
          fmt::format("{}: nodes: this node, {}, is not among them, or not as one alone; add it, or set `name`",
                      value_for(configuration, "nodes").origin, in_quotes(node.name)),
          is_stated ? 0 : unlisted_host_name};
    }
    node.name = node.nodes[*index].name;
  }
  value_for(configuration, "name").text = node.name;
  return {};
}

Result<bool> matches(const std::string& patterns, const std::string& node_name, Tables& tables) {
  const auto [known, is_new] = tables.matched_patterns.try_emplace(patterns, false);
  bool& matched = known->second;
  if (!is_new) return matched;
  NodeNames names;
  names.add(node_name);
  for (const std::string_view item : split_host_list(patterns)) {
    const Result<std::vector<std::string>> hosts = expand_pattern_item(item);
    if (!hosts) return hosts.error();
    if (const Result<void> counted = tables.count(hosts->size()); !counted) return counted.error();
    for (const std::string& host : *hosts) matched |= names.has(host);
  }
  return matched;
}

// Every node checks every table, so `mpid --check-config` on one node is valid for all.
Result<void> apply_override(const TomlEntry& entry, Configuration& configuration, Tables& tables) {
  if (entry.keys[2] == "name" || entry.keys[2] == "nodes") return misplaced(entry, "put it above the first table");
  const Result<bool> matched = matches(entry.keys[1], configuration.settings.node.name, tables);
  if (!matched) return matched.error().context("{}: the pattern of this table", entry.origin);
  if (*matched) return apply(entry, configuration);
  Settings elsewhere;
  return apply_setting(value_of(entry), elsewhere);
}

// A group may name the groups above it.
Result<void> add_group(const TomlEntry& entry, HostGroups& groups, Tables& tables) {
  if (find_setting(entry.keys[1])) return misplaced(entry, "put settings above the first table");
  const std::string name = lowercase(entry.keys[1]);
  const Result<std::vector<HostEntry>> items = parse_host_list(entry.text);
  if (!items) return items.error().context("{}: group {}", entry.origin, in_quotes(name));
  std::vector<HostEntry> members;
  for (const HostEntry& item : *items) {
    const bool is_group_name = item.name.starts_with('@');
    const auto group = is_group_name ? groups.find(item.name.substr(1)) : groups.end();
    if (is_group_name && group == groups.end()) {
      return make_error("{}: group {} is not defined above this line", entry.origin, in_quotes(item.name));
    }
    for (const HostEntry& member : is_group_name ? std::span{std::as_const(group->second)} : std::span{&item, 1}) {
      members.push_back({.name = member.name, .slots = item.slots > 0 ? item.slots : member.slots});
    }
    if (members.size() > max_hosts) return make_error("{}: more than the limit of {} hosts", entry.origin, max_hosts);
  }
  if (const Result<void> counted = tables.count(members.size()); !counted)
    return counted.error().context("{}", entry.origin);
  if (!groups.emplace(name, std::move(members)).second) {
    return make_error("{}: group {} is defined twice", entry.origin, in_quotes(name));
  }
  return {};
}

Result<void> apply_table_entry(const TomlEntry& entry, Configuration& configuration, Tables& tables) {
  if (is_group(entry)) return add_group(entry, configuration.groups, tables);
  if (is_override(entry)) return apply_override(entry, configuration, tables);
  return misplaced(entry, R"(the tables are [groups] and [node."PATTERN"], and other settings stand above them)");
}

std::string user_file() {
  const char* const base = std::getenv("XDG_CONFIG_HOME");
  if (base != nullptr && base[0] == '/') return fmt::format("{}/mpid/config.toml", base);
  const char* const home = std::getenv("HOME");
  return home != nullptr ? fmt::format("{}/.config/mpid/config.toml", home) : "";
}

Result<std::vector<SettingValue>> user_file_values() {
  std::vector<SettingValue> values;
  const std::string path = user_file();
  if (::access(path.c_str(), F_OK) < 0) return values;
  const Result<std::vector<TomlEntry>> entries = read_toml_file(path);
  if (!entries) return entries.error();
  for (const TomlEntry& entry : *entries) {
    if (entry.is_empty_table) continue;
    if (entry.keys.size() > 1) return misplaced(entry, "this file has no tables");
    values.push_back(value_of(entry));
  }
  return values;
}

}  // namespace

std::vector<SettingValue> Configuration::job_values() const {
  std::vector<SettingValue> changed;
  for (const SettingValue& value : values) {
    if (value.origin != default_origin && (*find_setting(value.key))->scope == SettingScope::job)
      changed.push_back(value);
  }
  return changed;
}

Result<Configuration> load_configuration(const std::string& path) {
  Result<std::vector<TomlEntry>> entries = read_toml_file(path.empty() ? default_configuration_file : path);
  if (!entries && path.empty() && entries.error().error_number() == ENOENT) entries = std::vector<TomlEntry>{};
  if (!entries) return entries.error();

  Configuration configuration{.settings = default_settings()};
  for (const SettingRow& row : setting_rows()) {
    configuration.values.push_back({.key = row.key, .text = row.default_text, .origin = std::string{default_origin}});
  }
  for (const TomlEntry& entry : *entries) {
    if (entry.is_empty_table && (entry.keys.size() == 1 || is_override(entry)) && find_setting(entry.keys.back())) {
      return make_error("{}: {} takes a value, and not a table", entry.origin, entry.keys.back());
    }
    if (entry.keys.size() > 1 || entry.is_empty_table) continue;
    if (const Result<void> applied = apply(entry, configuration); !applied) return applied.error();
  }
  if (const Result<void> named = identify(configuration); !named) return named.error();
  Tables tables;
  for (const TomlEntry& entry : *entries) {
    if (entry.keys.size() == 1 || entry.is_empty_table) continue;
    if (const Result<void> applied = apply_table_entry(entry, configuration, tables); !applied) return applied.error();
  }
  configuration.entries = std::move(*entries);
  return configuration;
}

Result<std::vector<SettingValue>> user_job_values(std::span<const std::string> set_options) {
  Result<std::vector<SettingValue>> values = user_file_values();
  if (!values) return values;
  for (SettingValue& value : environment_setting_values()) values->push_back(std::move(value));
  for (const std::string_view option : set_options) {
    const std::size_t equals = option.find('=');
    if (equals == std::string_view::npos) return make_error("--set: {} is not KEY=VALUE", in_quotes(option));
    values->push_back({.key = std::string{trimmed(option.substr(0, equals))},
                       .text = std::string{option.substr(equals + 1)},
                       .origin = "--set"});
  }
  if (const Result<JobSettings> checked = job_settings_from(*values); !checked) return checked.error();
  return values;
}

}  // namespace mpid

#include <algorithm>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpictl/options.hpp"
#include "mpid/config/commented_file.hpp"
#include "mpid/config/configuration.hpp"

namespace mpid {
namespace {

using Values = std::vector<SettingValue>;

Result<Values> values_in_file() {
  Result<Configuration> configuration = load_configuration();
  if (!configuration) return configuration.error();
  return std::move(configuration->values);
}

// Prefers the running daemon's values: it may have been started with another file, or not have reloaded a change.
Result<Values> node_values() {
  const Result<Fd> daemon = find_daemon();
  if (!daemon) return daemon.error();
  if (!*daemon) return values_in_file();
  protocol::Request request;
  request.set_show_settings(true);
  const Result<protocol::Reply> reply = ask_daemon(*daemon, request);
  if (!reply) return reply.error();
  Values values;
  for (const protocol::JobSetting& setting : reply->settings().settings()) {
    values.push_back({.key = setting.key(), .text = setting.text(), .origin = setting.origin()});
  }
  return values;
}

Result<Values> values_in_force(std::span<const std::string> set_options) {
  const Result<Values> changes = user_job_values(set_options);
  if (!changes) return changes.error();
  Result<Values> values = node_values();
  if (!values) return values;
  for (const SettingValue& change : *changes) {
    std::replace_if(values->begin(), values->end(), [&](const auto& value) { return value.key == change.key; }, change);
  }
  return values;
}

std::string as_json(const Values& values) {
  Json settings = Json::array();
  for (const SettingValue& value : values) {
    settings.push(Json::object().set("key", value.key).set("value", value.text).set("origin", value.origin));
  }
  return settings.text();
}

std::string as_table(const Values& values) {
  Table table{{"SETTING", "VALUE", "FROM"}};
  for (const SettingValue& value : values)
    table.push_back({value.key, value.text.empty() ? "-" : value.text, value.origin});
  return format_table(table);
}

Result<std::string> report(bool json, std::span<const std::string> set_options) {
  const Result<Values> values = values_in_force(set_options);
  if (!values) return values.error();
  return json ? as_json(*values) : as_table(*values);
}

Result<int> run(Arguments arguments) {
  bool json = false;
  bool commented = false;
  std::vector<std::string> set_options;
  Options options{"mpictl config [--json] [--set KEY=VALUE]... [--template]",
                  "Shows each setting as a job of yours would get it on this node, and where the value came from.",
                  "Examples:\n  MPID_SET_GRACE=1min mpictl config\n  mpictl config --template > mpid.toml"};
  options.flag("--json", json, "for scripts");
  options.values("--set", "KEY=VALUE", set_options, "as if given to submit");
  options.flag("--template", commented, "print a settings file that explains each setting and its default");
  if (const Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  if (commented && (json || !set_options.empty())) return Error{"--template goes with no other option"};
  const Result<std::string> text = commented ? commented_settings_file() : report(json, set_options);
  if (!text) return text.error();
  return print_and_succeed(*text);
}

const Command config{"config", "Show the settings and where each came from", run};

}  // namespace
}  // namespace mpid

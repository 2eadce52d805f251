#include "mpictl/mpiexec/policies.hpp"

#include <algorithm>
#include <string_view>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool is_above_core(std::string_view object) {
  return is_one_of(object, {"socket", "package", "numa", "l1cache", "l2cache", "l3cache", "board"});
}

void translate_modifier(std::string_view modifier, Translation& translation) {
  if (modifier.starts_with("pe=")) {
    translation.job.cores_per_rank = modifier.substr(3);
  } else if (modifier != "oversubscribe") {  // it is always allowed
    translation.warnings.push_back(fmt::format("--map-by: {} is ignored", in_quotes(modifier)));
  }
}

std::string_view transport_of(std::string_view component) {
  if (is_one_of(component, {"vader", "sm", "smcuda"})) return "shm";
  if (component == "openib") return "verbs";
  return component == "tcp" ? "tcp" : "";
}

// "self,vader,tcp" names those to use, and "^openib" those to avoid.
void translate_components(std::string_view list, Translation& translation) {
  const bool excludes = list.starts_with('^');
  const std::vector<std::string_view> components = split(list, "^, ");
  std::vector<std::string> transports;
  for (const std::string_view transport : {"shm", "verbs", "tcp"}) {
    const auto means_it = [transport](std::string_view component) { return transport_of(component) == transport; };
    if (std::any_of(components.begin(), components.end(), means_it) != excludes) transports.emplace_back(transport);
  }
  if (transports.empty()) {
    translation.warnings.push_back(
        fmt::format("--mca btl {} leaves none of our transports, and is ignored", in_quotes(list)));
  } else {
    translation.job.settings.push_back("transports=" + join(transports, ","));
  }
}

}  // namespace

Result<void> translate_binding(const std::string& policy, Translation& translation) {
  const std::string lower = lowercase(policy);
  const std::string object = lower.substr(0, lower.find(':'));
  const std::string_view rest = std::string_view{lower}.substr(std::min(object.size() + 1, lower.size()));
  if (is_one_of(object, {"core", "numa", "none"})) {
    translation.job.binding = object;
  } else if (object == "hwthread" || is_above_core(object)) {
    translation.job.binding = is_one_of(object, {"hwthread", "l1cache", "l2cache"}) ? "core" : "numa";
    translation.warnings.push_back(fmt::format("--bind-to {} is taken as {}", object, *translation.job.binding));
  } else {
    return make_error("--bind-to: {} is not core, numa or none", in_quotes(policy));
  }
  if (object == "core" && !rest.empty() && rest.find_first_not_of("0123456789") == std::string_view::npos) {
    translation.job.cores_per_rank = rest;  // Hydra's core:4
  } else if (!is_one_of(rest, {"", "overload-allowed", "if-supported"})) {
    translation.warnings.push_back(fmt::format("--bind-to: {} is ignored", in_quotes(rest)));
  }
  return {};
}

Result<void> translate_mapping(const std::string& policy, Translation& translation) {
  const std::string lower = lowercase(policy);
  const std::vector<std::string_view> words = split(lower, ":,");
  const std::string_view object = words.empty() || lower.starts_with(':') ? "" : words[0];
  std::size_t modifiers = object.empty() ? 0 : 1;
  if (object == "ppr") {
    if (words.size() < 3 || words[2] != "node")
      return make_error("--map-by {}: only ppr:N:node can be honoured", in_quotes(policy));
    translation.job.per_node = words[1];
    modifiers = 3;
  } else if (object == "node") {
    translation.job.cyclic = true;
  } else if (object == "hwthread" || is_above_core(object)) {
    translation.warnings.push_back(
        fmt::format("--map-by {} is taken as core: ranks fill a node's cores in order", object));
  } else if (!is_one_of(object, {"", "slot", "core"})) {
    return make_error("--map-by: {} is not slot, core, node or ppr:N:node", in_quotes(policy));
  }
  for (; modifiers < words.size(); ++modifiers) translate_modifier(words[modifiers], translation);
  return {};
}

Result<void> translate_parameter(const std::string& key, const std::string& value, Translation& translation) {
  if (key == "hwloc_base_binding_policy") return translate_binding(value, translation);
  if (key == "rmaps_base_mapping_policy") return translate_mapping(value, translation);
  if (key == "btl") {
    translate_components(value, translation);
  } else if (key.starts_with("btl_") && key.ends_with("_eager_limit")) {
    translation.job.settings.push_back("eager_limit=" + value);
  } else if (key == "odls_base_sigkill_timeout") {
    translation.job.settings.push_back("grace=" + value);
  } else if (key != "rmaps_base_oversubscribe" || !is_one_of(lowercase(value), {"1", "true", "yes"})) {
    const char* why = key.starts_with("btl_tcp_if_") ? "the node setting data_network chooses the network"
                                                     : "mpid has no such setting";
    translation.warnings.push_back(fmt::format("--mca {} is ignored: {}", printable(key), why));
  }
  return {};
}

}  // namespace mpid

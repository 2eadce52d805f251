#include "mpid/config/cross_check.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "mpid/base/host_names.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/node_pattern.hpp"

namespace mpid {
namespace {

class CrossCheck {
 public:
  explicit CrossCheck(const Configuration& configuration)
      : configuration_(configuration), node_(configuration.settings.node) {
    if (node_.nodes.empty()) names_.add(node_.name);
    for (const NodeEntry& node : node_.nodes) names_.add(node.name);
  }

  Result<void> check(const TomlEntry& entry) {
    const std::vector<std::string>& keys = entry.keys;
    if (keys.size() >= 2 && keys[0] == "node") {
      if (const Result<void> fits = check_pattern(keys[1]); !fits) return fits;
    }
    if (entry.is_empty_table) {
      const bool known = (keys[0] == "node" && keys.size() <= 2) || (keys[0] == "groups" && keys.size() == 1);
      if (known) return {};
      return make_error(R"(the table {} is neither [groups] nor [node."PATTERN"])", in_quotes(join(keys, ".")));
    }
    if (keys[0] == "groups") return check_group(lowercase(keys[1]));
    if (keys.back() == "verbs_devices" && split(entry.text, ", ").empty()) {
      return Error{
          R"(verbs_devices: an empty list allows every device; write "auto", or take verbs out of transports)"};
    }
    return {};
  }

 private:
  // A range may name hosts that do not exist, but each item of the list must match some node.
  Result<void> check_pattern(const std::string& pattern) {
    if (!checked_patterns_.insert(pattern).second) return {};
    const std::vector<std::string_view> items = split_host_list(pattern);
    if (items.empty()) return Error{"the pattern of this table is empty"};
    for (const std::string_view item : items) {
      const Result<std::vector<std::string>> hosts = expand_pattern_item(item);
      if (!hosts) return hosts.error().context("the pattern of this table");
      if (std::any_of(hosts->begin(), hosts->end(), [this](const std::string& host) { return names_.has(host); }))
        continue;
      const std::vector<std::string_view> known{names_.all().begin(), names_.all().end()};
      return make_error("{} in the pattern of this table fits no node{}{}", in_quotes(item),
                        node_.nodes.empty() ? ": `nodes` is empty, and this one is " + in_quotes(node_.name) : "",
                        suggestion(item, known));
    }
    return {};
  }

  Result<void> check_group(const std::string& name) const {
    const std::array group{HostEntry{.name = '@' + name}};
    const Result<std::vector<HostEntry>> hosts = resolve_hosts(group, node_, configuration_.groups);
    return hosts ? Result<void>{} : hosts.error();
  }

  const Configuration& configuration_;
  const NodeSettings& node_;
  NodeNames names_;
  std::set<std::string> checked_patterns_;
};

}  // namespace

Result<void> cross_check(const Configuration& configuration) {
  CrossCheck checks{configuration};
  for (const TomlEntry& entry : configuration.entries) {
    if (const Result<void> checked = checks.check(entry); !checked) return checked.error().context("{}", entry.origin);
  }
  return {};
}

}  // namespace mpid

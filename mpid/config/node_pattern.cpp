#include "mpid/config/node_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "mpid/base/host_names.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/node_index.hpp"

namespace mpid {
namespace {

bool has_wildcards(std::string_view text) { return text.find_first_of("*?") != std::string_view::npos; }

}  // namespace

Result<std::vector<std::string>> expand_pattern_item(std::string_view item) {
  return has_wildcards(item) ? std::vector<std::string>{lowercase(item)} : expand_host_names(item);
}

void NodeNames::add(const std::string& node_name) {
  names_.insert(node_name);
  for (const std::string_view name : shorter_names(node_name)) names_.emplace(name);
}

bool NodeNames::has(const std::string& host) const {
  if (!has_wildcards(host)) return names_.contains(host);
  return std::any_of(names_.begin(), names_.end(),
                     [&](const std::string& name) { return ::fnmatch(host.c_str(), name.c_str(), 0) == 0; });
}

}  // namespace mpid

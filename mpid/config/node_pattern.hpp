// The PATTERN of [node."PATTERN"] is a list of hosts, in which '*' and '?' work as in a shell.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

// For one item of the list: the hosts of its ranges, or itself if it has wildcards.
Result<std::vector<std::string>> expand_pattern_item(std::string_view item);

// The names by which a pattern can match some nodes. A short name matches a full one.
class NodeNames {
 public:
  void add(const std::string& node_name);
  bool has(const std::string& host) const;  // from expand_pattern_item()
  const std::set<std::string>& all() const { return names_; }

 private:
  std::set<std::string> names_;
};

}  // namespace mpid

// Lists of host names with ranges in them: "n1,node[03-08,11],rack[1-2]n[1-4]".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"

namespace mpid {

inline constexpr std::size_t max_hosts = 65536;  // in one list or file, once ranges are expanded

// The items of a list, which commas or blanks outside brackets separate.
std::vector<std::string_view> split_host_list(std::string_view list);

// The names that one item stands for, in lower case. An IPv6 literal loses its brackets.
Result<std::vector<std::string>> expand_host_names(std::string_view pattern);
Result<std::vector<std::string>> expand_host_names_keeping_case(std::string_view pattern);

// An item split at the colon before its slots or port. The colons of an IPv6 literal do not count.
struct HostAndNumber {
  std::string_view host;
  std::optional<std::string_view> number;
};
HostAndNumber split_host_and_number(std::string_view item);

// The `nodes` setting: "n[1-4]", "login=10.0.0.9:7117", "n5=[fd00::5]", "n[6-7]=10.0.0.[6-7]".
Result<std::vector<NodeEntry>> parse_node_entries(std::string_view list);
std::string format_node_entry(const NodeEntry& node);

}  // namespace mpid

#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"

namespace mpid {

// "a.b.c" gives "a.b" and "a". An address has no shorter forms.
std::vector<std::string_view> shorter_names(std::string_view name);

// Finds nodes as find_node() does, in constant time. It views `nodes`, which must outlive it.
class NodeIndex {
 public:
  explicit NodeIndex(std::span<const NodeEntry> nodes);

  Result<std::size_t> find(std::string_view host) const;  // `host` is in lower case

 private:
  using Indices = std::unordered_map<std::string_view, std::vector<std::size_t>>;

  const std::vector<std::size_t>* candidates(std::string_view host) const;

  std::span<const NodeEntry> nodes_;
  Indices by_name_;
  Indices by_address_;
  Indices by_short_name_;
};

}  // namespace mpid

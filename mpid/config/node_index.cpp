#include "mpid/config/node_index.hpp"

#include "mpid/base/text.hpp"

namespace mpid {

std::vector<std::string_view> shorter_names(std::string_view name) {
  std::vector<std::string_view> names;
  if (name.find_first_not_of("0123456789.") == std::string_view::npos) return names;
  for (std::size_t dot = name.rfind('.'); dot != std::string_view::npos; dot = name.rfind('.')) {
    name = name.substr(0, dot);
    names.push_back(name);
  }
  return names;
}

NodeIndex::NodeIndex(std::span<const NodeEntry> nodes) : nodes_(nodes) {
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const auto add = [index](std::vector<std::size_t>& indices) {
      if (indices.empty() || indices.back() != index) indices.push_back(index);
    };
    const NodeEntry& node = nodes[index];
    add(by_name_[node.name]);
    add(by_address_[node.address]);
    for (const std::string_view name : shorter_names(node.name)) add(by_short_name_[name]);
    for (const std::string_view name : shorter_names(node.address)) add(by_short_name_[name]);
  }
}

const std::vector<std::size_t>* NodeIndex::candidates(std::string_view host) const {
  for (const Indices* indices : {&by_name_, &by_address_, &by_short_name_}) {
    if (const auto found = indices->find(host); found != indices->end()) return &found->second;
  }
  for (const std::string_view name : shorter_names(host)) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return &found->second;
  }
  return nullptr;
}

Result<std::size_t> NodeIndex::find(std::string_view host) const {
  const std::vector<std::size_t>* const indices = candidates(host);
  if (indices == nullptr) {
    std::vector<std::string_view> names;
    names.reserve(nodes_.size());
    for (const NodeEntry& node : nodes_) names.emplace_back(node.name);
    return make_error("unknown host {}: it is not in the `nodes` setting{}", in_quotes(host), suggestion(host, names));
  }
  if (indices->size() == 1) return indices->front();
  return make_error("host {} could mean node {} or {}", in_quotes(host), nodes_[(*indices)[0]].name,
                    nodes_[(*indices)[1]].name);
}

}  // namespace mpid

#include "mpid/config/hosts.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <unordered_set>

#include "mpid/base/host_names.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/node_index.hpp"

namespace mpid {
namespace {

Result<std::vector<HostEntry>> parse_host_item(std::string_view item) {
  const HostAndNumber parts = split_host_and_number(item);
  const Result<std::uint64_t> slots =
      parts.number ? parse_number(*parts.number, 1, max_host_slots) : Result<std::uint64_t>{0};
  if (!slots) return slots.error().context("the slots of {}", in_quotes(parts.host));
  const std::string_view group_mark = parts.host.starts_with('@') ? "@" : "";
  const Result<std::vector<std::string>> names = expand_host_names(parts.host.substr(group_mark.size()));
  if (!names) return names.error();
  std::vector<HostEntry> hosts;
  hosts.reserve(names->size());
  for (const std::string& name : *names) {
    hosts.push_back({.name = std::string{group_mark} + name, .slots = static_cast<std::uint32_t>(*slots)});
  }
  return hosts;
}

bool is_loopback(std::string_view host) {
  return host == "localhost" || host == "localhost.localdomain" || host == "::1" ||
         (host.starts_with("127.") && shorter_names(host).empty());
}

Result<const std::vector<HostEntry>*> find_group(const HostGroups& groups, const std::string& name) {
  if (const auto found = groups.find(name); found != groups.end()) return &found->second;
  std::vector<std::string_view> names;
  for (const auto& [known, members] : groups) names.emplace_back(known);
  return make_error("unknown group of hosts {}{}", in_quotes(name), suggestion(name, names));
}

// Counts the mentions of each node.
class Tally {
 public:
  explicit Tally(const NodeSettings& node)
      : node_(node),
        alone_{{.name = node.name, .address = node.nodes.empty() ? machine_name() : node.name}},
        nodes_(node.nodes.empty() ? alone_ : node.nodes),
        index_(nodes_),
        mentions_(nodes_.size()) {}

  // Groups may overlap, so a bare name in one is never a repeat.
  Result<void> add(const std::string& host, std::uint32_t slots, bool in_group) {
    if (++count_ > max_host_mentions) return make_error("more than the limit of {} hosts", max_host_mentions);
    const Result<std::size_t> index = find(host);
    if (!index) return index.error();
    Mentions& mentions = mentions_[*index];
    if (mentions.slots == 0 && mentions.bare == 0) order_.push_back(*index);
    mentions.slots += slots;
    if (slots > 0 || (in_group && mentions.bare > 0)) return {};
    ++mentions.bare;
    if (!in_group && !bare_names_.insert(host).second) repeats_ = true;
    return {};
  }

  Result<std::vector<HostEntry>> entries() const {
    std::vector<HostEntry> hosts;
    for (const std::size_t index : order_) {
      const Mentions& mentions = mentions_[index];
      const std::uint64_t slots = mentions.slots + (repeats_ || mentions.slots > 0 ? mentions.bare : 0);
      if (slots > max_host_slots) {
        return make_error("host {} has more than the limit of {} slots", nodes_[index].name, max_host_slots);
      }
      hosts.push_back({.name = nodes_[index].name, .slots = static_cast<std::uint32_t>(slots)});
    }
    return hosts;
  }

 private:
  struct Mentions {
    std::uint64_t slots = 0;
    std::uint64_t bare = 0;
  };

  // Daemons that share a machine may have loopback addresses of their own, so those are looked up first.
  Result<std::size_t> find(const std::string& host) const {
    const bool looks_local = is_loopback(host);
    Result<std::size_t> index = index_.find(looks_local && !host.starts_with("127.") ? node_.name : host);
    if (index) return index;
    if (looks_local) return index_.find(node_.name);
    if (!node_.nodes.empty()) return index;
    const std::vector<std::string_view> shorter = shorter_names(host);
    if (std::find(shorter.begin(), shorter.end(), alone_[0].address) != shorter.end()) return std::size_t{0};
    return make_error("unknown host {}: this node, {}, belongs to no cluster, as its `nodes` setting is empty",
                      in_quotes(host), node_.name);
  }

  const NodeSettings& node_;
  std::vector<NodeEntry> alone_;
  std::span<const NodeEntry> nodes_;
  NodeIndex index_;
  std::vector<Mentions> mentions_;  // indexed like nodes_
  std::vector<std::size_t> order_;
  std::unordered_set<std::string> bare_names_;
  std::size_t count_ = 0;
  bool repeats_ = false;
};

}  // namespace

std::string machine_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name[0] == '\0' ? "localhost" : lowercase(printable(name.data()));
}

Result<std::vector<HostEntry>> parse_host_list(std::string_view list) {
  std::vector<HostEntry> hosts;
  for (const std::string_view item : split_host_list(list)) {
    const Result<std::vector<HostEntry>> more = parse_host_item(item);
    if (!more) return more.error();
    if (hosts.size() + more->size() > max_hosts) return make_error("more than the limit of {} hosts", max_hosts);
    hosts.insert(hosts.end(), more->begin(), more->end());
  }
  if (hosts.empty()) return make_error("the list of hosts is empty");
  return hosts;
}

Result<std::size_t> find_node(std::span<const NodeEntry> nodes, std::string_view host) {
  const std::string name = lowercase(host);
  const auto exact = std::find_if(nodes.begin(), nodes.end(), [&](const NodeEntry& node) { return node.name == name; });
  if (exact != nodes.end()) return static_cast<std::size_t>(exact - nodes.begin());
  return NodeIndex{nodes}.find(name);
}

Result<std::vector<HostEntry>> resolve_hosts(std::span<const HostEntry> hosts, const NodeSettings& node,
                                             const HostGroups& groups) {
  Tally tally{node};
  for (const HostEntry& host : hosts) {
    if (!host.name.starts_with('@')) {
      if (const Result<void> added = tally.add(host.name, host.slots, false); !added) return added.error();
      continue;
    }
    const Result<const std::vector<HostEntry>*> members = find_group(groups, host.name.substr(1));
    if (!members) return members.error();
    for (const HostEntry& member : **members) {
      const Result<void> added = tally.add(member.name, host.slots > 0 ? host.slots : member.slots, true);
      if (!added) return added.error().context("group {}", host.name);
    }
  }
  return tally.entries();
}

}  // namespace mpid

#include "mpid/config/hosts.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <unordered_map>
#include <unordered_set>

#include "mpid/base/host_names.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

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

Result<void> add_slots(HostEntry& sum, std::uint32_t slots) {
  sum.slots += slots;
  if (sum.slots <= max_host_slots) return {};
  return make_error("host {} has more than the limit of {} slots", sum.name, max_host_slots);
}

// A node has a ceiling only if each mention gives one.
void add_ceiling(HostEntry& sum, const HostEntry& more) {
  const bool has_ceiling = sum.max_slots != 0 && more.max_slots != 0;
  sum.max_slots = has_ceiling ? std::min(sum.max_slots + more.max_slots, max_host_slots) : 0;
}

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

std::vector<HostEntry> one_slot_each(std::span<const HostEntry> hosts) {
  std::vector<HostEntry> runs;
  for (HostEntry host : hosts) {
    host.slots = std::max(host.slots, 1U);
    if (runs.empty() || runs.back().name != host.name || host.name.starts_with('@')) {
      runs.push_back(std::move(host));
    } else {
      runs.back().slots = std::min(runs.back().slots + host.slots, max_host_slots + 1);
      add_ceiling(runs.back(), host);
    }
  }
  return runs;
}

Result<std::size_t> find_node(std::span<const NodeEntry> nodes, std::string_view host) {
  const std::string name = lowercase(host);
  const auto exact = std::find_if(nodes.begin(), nodes.end(), [&](const NodeEntry& node) { return node.name == name; });
  if (exact != nodes.end()) return static_cast<std::size_t>(exact - nodes.begin());
  return NodeIndex{nodes}.find(name);
}

HostResolver::HostResolver(const NodeSettings& node, const HostGroups& groups)
    : node_(node),
      groups_(groups),
      alone_{{.name = node.name, .address = node.nodes.empty() ? machine_name() : node.name}},
      nodes_(node.nodes.empty() ? alone_ : node.nodes),
      index_(nodes_) {}

// Daemons that share a machine may have loopback addresses of their own, so those are looked up first.
Result<std::size_t> HostResolver::find(const std::string& host) const {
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

Result<std::vector<HostResolver::Mention>> HostResolver::mentions_in(std::span<const HostEntry> hosts) const {
  std::vector<Mention> mentions;
  const auto add = [&](HostEntry host, const HostEntry* as_typed) -> Result<void> {
    if (mentions.size() == max_host_mentions) return make_error("more than the limit of {} hosts", max_host_mentions);
    const Result<std::size_t> index = find(host.name);
    if (!index) return index.error();
    if (host.slots > max_host_slots) return add_slots(host, 0);
    host.name = nodes_[*index].name;
    mentions.push_back({std::move(host), as_typed});
    return {};
  };
  for (const HostEntry& host : hosts) {
    if (!host.name.starts_with('@')) {
      if (const Result<void> added = add(host, &host); !added) return added.error();
      continue;
    }
    const Result<const std::vector<HostEntry>*> members = find_group(groups_, host.name.substr(1));
    if (!members) return members.error();
    for (const HostEntry& member : **members) {
      const Result<void> added =
          add({member.name, host.slots > 0 ? host.slots : member.slots, host.max_slots}, nullptr);
      if (!added) return added.error().context("group {}", host.name);
    }
  }
  return mentions;
}

// Groups may overlap, so a bare name in one is never a repeat.
Result<std::vector<HostEntry>> HostResolver::merged(std::span<const HostEntry> hosts) const {
  const Result<std::vector<Mention>> mentions = mentions_in(hosts);
  if (!mentions) return mentions.error();
  std::vector<HostEntry> nodes;
  std::vector<std::uint32_t> bare;  // indexed like `nodes`
  std::unordered_map<std::string_view, std::size_t> places;
  std::unordered_set<std::string_view> bare_names;
  bool repeats = false;
  for (const auto& [node, as_typed] : *mentions) {
    const auto [place, is_new] = places.try_emplace(node.name, nodes.size());
    if (is_new) {
      nodes.push_back(node);
      bare.push_back(0);
    } else {
      if (const Result<void> added = add_slots(nodes[place->second], node.slots); !added) return added.error();
      add_ceiling(nodes[place->second], node);
    }
    if (node.slots > 0 || (as_typed == nullptr && bare[place->second] > 0)) continue;
    ++bare[place->second];
    repeats |= as_typed != nullptr && !bare_names.insert(as_typed->name).second;
  }
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    const Result<void> added = add_slots(nodes[place], repeats || nodes[place].slots > 0 ? bare[place] : 0);
    if (!added) return added.error();
  }
  return nodes;
}

Result<std::vector<HostEntry>> HostResolver::in_order(std::span<const HostEntry> hosts) const {
  const Result<std::vector<Mention>> mentions = mentions_in(hosts);
  if (!mentions) return mentions.error();
  std::vector<HostEntry> runs;
  for (const Mention& mention : *mentions) {
    if (runs.empty() || runs.back().name != mention.node.name) runs.push_back({mention.node.name});
    if (const Result<void> added = add_slots(runs.back(), std::max(mention.node.slots, 1U)); !added)
      return added.error();
  }
  return runs;
}

}  // namespace mpid

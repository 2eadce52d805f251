// The hosts that a job asks for: read by mpictl from --hosts or a hostfile, and matched with nodes where it is placed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"
#include "mpid/config/node_index.hpp"

namespace mpid {

inline constexpr std::uint32_t max_host_slots = 65536;
inline constexpr std::size_t max_host_mentions = 1 << 20;  // in a hostfile, where PBS writes one line for each core

struct HostEntry {
  std::string name;         // in lower case; "@NAME" is a group
  std::uint32_t slots = 0;  // 0: not stated
  std::uint32_t max_slots = 0;

  bool operator==(const HostEntry&) const = default;
};

using HostGroups = std::map<std::string, std::vector<HostEntry>>;  // by name, without "@"; no group holds a group

// This machine's host name, in lower case.
std::string machine_name();

// "n1,n2:4,node[03-08],@group". The result is never empty.
Result<std::vector<HostEntry>> parse_host_list(std::string_view list);

// The forms of Open MPI, Hydra and PBS. Errors start with "FILE:LINE". The result is never empty.
Result<std::vector<HostEntry>> read_hostfile(const std::string& path);
Result<std::vector<HostEntry>> parse_hostfile(std::string_view text, std::string_view file_name);

// Gives each bare name one slot, and joins neighbours of the same name.
std::vector<HostEntry> one_slot_each(std::span<const HostEntry> hosts);

// The index in `nodes` of the node that `host` means: by its name, its address, or its short or full name where only
// one node fits. It asks no name service.
Result<std::size_t> find_node(std::span<const NodeEntry> nodes, std::string_view host);

// Gives hosts their nodes' own names. "localhost" and the loopback addresses mean `node.name`, as does this machine's
// host name if `node.nodes` is empty. Both arguments must outlive it.
class HostResolver {
 public:
  HostResolver(const NodeSettings& node, const HostGroups& groups);
  HostResolver(const HostResolver&) = delete;

  // One entry for each node, in the order of first mention. The slots of a node that is named twice add up; and a list
  // that repeats a bare name, as PBS does, has one slot per bare mention.
  Result<std::vector<HostEntry>> merged(std::span<const HostEntry> hosts) const;
  // One entry for each run of mentions of a node. A bare mention is one slot.
  Result<std::vector<HostEntry>> in_order(std::span<const HostEntry> hosts) const;

 private:
  struct Mention {
    HostEntry node;
    const HostEntry* as_typed;  // null in a group
  };

  Result<std::vector<Mention>> mentions_in(std::span<const HostEntry> hosts) const;
  Result<std::size_t> find(const std::string& host) const;

  const NodeSettings& node_;
  const HostGroups& groups_;
  std::vector<NodeEntry> alone_;
  std::span<const NodeEntry> nodes_;
  NodeIndex index_;
};

inline Result<std::vector<HostEntry>> resolve_hosts(std::span<const HostEntry> hosts, const NodeSettings& node,
                                                    const HostGroups& groups) {
  return HostResolver{node, groups}.merged(hosts);
}

}  // namespace mpid

// The values of all settings. The table in settings_table.hpp gives each its key, default and help.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mpid/base/job_settings.hpp"
#include "mpid/base/result.hpp"

namespace mpid {

// One node of the `nodes` setting.
struct NodeEntry {
  std::string name;        // in lower case
  std::string address;     // a host name or a literal without brackets; the name, if none was given
  std::uint16_t port = 0;  // 0: the `port` setting
};

// An amount of memory: a size, or a share of the node's.
struct MemoryShare {
  std::uint64_t bytes = 0;
  unsigned percent = 0;

  std::uint64_t of(std::uint64_t total_bytes) const { return bytes + total_bytes / 100 * percent; }
};

struct NodeSettings {
  std::string name;              // once loaded: in lower case, and spelt as in `nodes`
  std::vector<NodeEntry> nodes;  // empty: this node alone
  std::string data_network;      // empty: that of the mesh
  std::uint16_t port = 0;
  PortRange port_range;
  std::string key_file;
  std::optional<std::uint32_t> slots;  // none: the node's cores
  bool oversubscribe = false;
  MemoryShare reserved_memory;
  std::uint32_t max_tasks = 0;  // processes and threads of one job on one node
  std::chrono::milliseconds max_grace{};
  std::chrono::milliseconds max_timeout{};  // 0: none
  std::uint32_t max_user_slots = 0;         // 0: none
  std::string health_check;                 // the three programs may be empty
  std::chrono::milliseconds health_interval{};
  std::string prolog;
  std::string epilog;
  std::chrono::milliseconds node_timeout{};
  std::uint32_t tree_width = 0;
  bool allow_root = false;
  std::vector<std::string> allow_groups;  // "*": everyone
  std::chrono::milliseconds history{};
  std::string socket;
  std::string state_dir;
  std::string session_root;
};

struct Settings {
  NodeSettings node;
  JobSettings job;

  // max_grace limits users, but never cuts the grace that the admin has set.
  std::chrono::milliseconds longest_grace() const { return std::max(node.max_grace, job.grace); }
};

}  // namespace mpid

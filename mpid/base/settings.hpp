// The values of all settings. The table in settings_table.hpp gives each its key, default and help.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

enum class TransportKind : std::uint8_t { shm, verbs, tcp };
enum class OnDeadlock : std::uint8_t { abort, report, ignore };
enum class MpiChoice : std::uint8_t { automatic, mpid, linked };
enum class Progress : std::uint8_t { automatic, off };
enum class JobLogLevel : std::uint8_t { info, debug };

// What overrides the verbs transport's own choices.
struct VerbsSettings {
  std::vector<std::string> devices;  // "mlx5_0" or "mlx5_0:1"; empty: any
  std::int32_t gid_index = -1;       // -1: chosen
  std::uint32_t mtu_bytes = 0;       // 0: the port's
};

inline constexpr std::uint64_t max_eager_limit_bytes = 1 << 30;

struct JobSettings {
  std::vector<TransportKind> transports;
  std::uint64_t eager_limit_bytes = 0;
  Progress progress{};
  std::chrono::milliseconds grace{};
  OnDeadlock on_deadlock{};
  MpiChoice mpi{};
  VerbsSettings verbs;
  JobLogLevel log_level{};
};

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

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
  std::chrono::milliseconds node_timeout{};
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

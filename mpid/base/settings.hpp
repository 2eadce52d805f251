// The values of all settings. The table in settings_table.hpp gives each its key, default and help.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

enum class TransportKind : std::uint8_t { shm, verbs, tcp };
enum class OnDeadlock : std::uint8_t { abort, report, ignore };
enum class MpiChoice : std::uint8_t { automatic, mpid, linked };

struct JobSettings {
  std::vector<TransportKind> transports;
  std::uint64_t eager_limit_bytes = 0;
  std::chrono::milliseconds grace{};
  OnDeadlock on_deadlock{};
  MpiChoice mpi{};
};

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

}  // namespace mpid

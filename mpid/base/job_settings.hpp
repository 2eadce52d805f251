// The settings that reach a job's ranks. settings.hpp has the others.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace mpid {

enum class TransportKind : std::uint8_t { shm, verbs, tcp };
enum class OnDeadlock : std::uint8_t { abort, report, ignore };
enum class OnFailure : std::uint8_t { abort, go_on };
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
  OnFailure on_failure{};
  MpiChoice mpi{};
  VerbsSettings verbs;
  JobLogLevel log_level{};
};

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

}  // namespace mpid

// The settings that reach a job's ranks. settings.hpp has the others.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mpid {

// Job records store these numbers.
enum class TransportKind : std::uint8_t { shm, verbs, tcp, ofi };
inline constexpr std::array<std::string_view, 4> transport_names{"shm", "verbs", "tcp", "ofi"};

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
  std::int32_t pkey = -1;            // these three are -1 for what the system says
  std::int32_t service_level = -1;
  std::int32_t traffic_class = -1;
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
  std::string ofi_provider;  // empty: one for hardware that verbs cannot drive
  JobLogLevel log_level{};
};

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

}  // namespace mpid

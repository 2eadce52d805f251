// Which RDMA ports a process uses. It reads only sysfs, so a machine without a device loads no library, and
// `mpictl doctor` comes to the same answer as a rank.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mpid/base/job_settings.hpp"
#include "mpid/base/result.hpp"

namespace mpid {

using Gid = std::array<std::uint8_t, 16>;

struct RdmaPort {
  std::string device;
  std::uint8_t number = 0;
  bool is_infiniband = false;  // or else RoCE v2
  std::uint8_t gid_index = 0;
  Gid gid{};
  std::uint16_t pkey_index = 0;
  std::uint8_t service_level = 0;
  std::uint8_t traffic_class = 0;

  std::string name() const { return fmt::format("{}:{}", device, number); }
};

struct RdmaProblem {
  std::string what;
  std::string cure;
};

inline constexpr std::size_t max_rdma_ports = 4;  // of one process

// None is set on a machine without a device.
struct RdmaChoice {
  std::optional<RdmaPort> port;
  std::vector<RdmaPort> equals;  // further ports of its kind, rate and distance, with the same kind of address
  std::optional<RdmaProblem> problem;
};

// Of the usable ports it prefers InfiniBand, then the fastest, then the nearest to `cpus`, then the one that has
// `address`, which is where the process listens for TCP.
RdmaChoice choose_rdma_port(const VerbsSettings& settings, const std::string& address,
                            const std::vector<std::uint32_t>& cpus, const std::string& sysfs = "/sys");

// What a rank locks in memory once it has talked over one port, rounded up.
inline constexpr std::uint64_t least_rdma_locked_bytes = 4 << 20;
RdmaProblem too_little_locked_memory(std::uint64_t limit_bytes);

}  // namespace mpid

// Which GPUs the ranks of a job use on one node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/placement/topology.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

inline constexpr std::uint32_t max_gpus_per_rank = 64;
inline constexpr const char* visible_gpus_variable = "CUDA_VISIBLE_DEVICES";

struct GpuRequest {
  std::uint32_t ranks = 0;  // on this node
  std::uint32_t per_rank = 0;
  bool dedicated = false;
  const protocol::GpuGrant* lent = nullptr;  // by the dedicated job around this one, which then gets no others
};

// A node's GPUs, which must outlive this, and the ranks that use them.
class GpuLedger {
 public:
  explicit GpuLedger(std::span<const Gpu> gpus) : gpus_(gpus), uses_(gpus.size()) {}

  void add(const protocol::GpuGrant& grant, bool dedicated);
  void add_ranks(std::string_view identity, std::uint32_t ranks);

  // A dedicated job needs idle GPUs for all its ranks, or the whole node's. Any other needs those of one rank.
  bool has_room(const GpuRequest& request) const;
  bool has_dedicated() const;

  // There must be room. Ranks beyond `cpus_of_rank` have its last entry, or may run anywhere if it is empty.
  protocol::GpuGrant choose(const GpuRequest& request, std::span<const CpuList> cpus_of_rank) const;
  // The same for a dry run: as on an idle node, if there is no room.
  protocol::GpuGrant preview(const GpuRequest& request, const protocol::RankMap::Node& cpus) const;

 private:
  struct Use {
    std::uint32_t ranks = 0;
    bool dedicated = false;
  };

  std::vector<std::uint32_t> open_to(const GpuRequest& request) const;

  std::span<const Gpu> gpus_;
  std::vector<Use> uses_;
};

// What stays the same when a restart of mpid finds other names.
std::string_view gpu_identity(const Gpu& gpu);
std::string_view gpu_identity(const protocol::GpuGrant::Gpu& gpu);

std::vector<protocol::GpuGrant::Gpu> gpus_of_rank(const protocol::GpuGrant& grant, std::size_t local_rank);
std::string gpu_names(std::span<const protocol::GpuGrant::Gpu> gpus);      // a value of CUDA_VISIBLE_DEVICES
std::string gpu_addresses(std::span<const protocol::GpuGrant::Gpu> gpus);  // empty unless all are known

// "a rank needs 2 GPUs, and " followed by `lack`.
Error too_few_gpus(std::uint32_t per_rank, std::string_view lack);

}  // namespace mpid

// Which node each rank of a job runs on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

inline constexpr std::uint32_t max_job_ranks = 1 << 20;
inline constexpr std::uint32_t max_node_ranks = 4096;  // of one job

struct NodeOffer {
  std::string name;
  std::uint32_t slots = 0;         // 0 for a login node
  std::uint64_t used_slots = 0;    // by other jobs
  std::uint32_t stated_ranks = 0;  // what the user wrote beside the host's name, or 0
};

struct Spread {
  std::uint32_t ranks = 0;           // 0 for the default
  std::uint32_t per_node = 0;        // 0 if not given
  std::uint32_t cores_per_rank = 0;  // 0 if not given
  bool cyclic = false;
  bool hosts_named = false;  // else the offers are all nodes that are up, the submitting one first
};

// The number of ranks for each of `offers`.
Result<std::vector<std::uint32_t>> place_ranks(const Spread& spread, const std::vector<NodeOffer>& offers);

// For each rank, its node's index in `ranks_on_node`.
std::vector<std::uint32_t> node_of_each_rank(const std::vector<std::uint32_t>& ranks_on_node, bool cyclic);

}  // namespace mpid

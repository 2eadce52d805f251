// How many of a job's ranks each node gets, and which.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/placement/topology.hpp"

namespace mpid {

inline constexpr std::uint32_t max_job_ranks = 1 << 20;
inline constexpr std::uint32_t max_node_ranks = 4096;  // of one job

struct NodeOffer {
  std::string name;
  std::uint32_t slots = 0;         // 0 for a login node
  std::uint64_t used_slots = 0;    // by other jobs
  std::uint32_t stated_ranks = 0;  // what the user wrote beside the host's name, or 0
  std::uint32_t max_ranks = 0;     // the same for max_slots
  Shape shape{};                   // zeros where it is not known
  bool slots_are_cores = true;     // or else Slurm's tasks
  std::uint32_t gpus = 0;          // these two only for a job that asks for some
  std::uint64_t used_gpus = 0;     // by other jobs; a shared one counts for each of its ranks
};

struct Spread {
  std::uint32_t ranks = 0;           // 0 for the default
  std::uint32_t per_node = 0;        // 0 if not given
  std::uint32_t cores_per_rank = 0;  // 0 if not given
  std::uint32_t gpus_per_rank = 0;
  protocol::Dealing mapping = protocol::BY_SLOT;
  protocol::Dealing ranking = mapping;
  bool hosts_named = false;  // else the offers are all nodes that are up, the submitting one first
  bool keeps_to_slots = false;
  const protocol::Pinning* pinning = &protocol::Pinning::default_instance();
};

bool is_less_used(const NodeOffer& a, const NodeOffer& b);

// How many ranks a node takes before the others are full. Unless the user has stated a number, they share no GPU.
std::uint32_t capacity(const Spread& spread, const NodeOffer& offer);

// For each rank, its node's index in `offers`. Ranks beyond the capacities are spread evenly.
Result<std::vector<std::uint32_t>> place_ranks(const Spread& spread, const std::vector<NodeOffer>& offers);

// The same for a list whose entries each take their capacity in turn, and then again from the top.
Result<std::vector<std::uint32_t>> place_in_order(const Spread& spread, const std::vector<NodeOffer>& entries);

}  // namespace mpid

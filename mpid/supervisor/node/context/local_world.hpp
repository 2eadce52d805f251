#pragma once

#include <cstdint>

#include <optional>
#include <vector>

#include "mpid/base/settings.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/protocol/link.pb.h"
#include "mpid/supervisor/common/debug_log.hpp"
#include "mpid/supervisor/common/own_node.hpp"

namespace mpid {

// In a job that is being stopped: for which ranks MPI_Finalize and the barriers of PMI still wait.
enum class Awaited : std::uint8_t {
  living,
  living_here,  // the lead is lost
  nobody        // grace is nearly over
};

// What all parts of a node know about the job. The Node owns it.
struct JobContext {
  void fail(const Error& why) const;  // ends the job, for a fault of this node

  Loop& loop;
  const protocol::Assignment& assignment;
  SendToLead send;
  protocol::JobPlan plan;
  JobSettings settings;
  std::string address;  // numeric: where ranks listen. Empty: loopback
  DebugLog log;
  bool linked = false;  // its programs keep their own MPI
};

// One world, as one node sees it. A local rank is a rank's index among the world's ranks on this node.
struct LocalWorld {
  explicit LocalWorld(protocol::WorldPlan world_plan);

  std::uint32_t number() const { return plan.world(); }
  std::uint32_t size() const { return static_cast<std::uint32_t>(node_of_rank.size()); }
  std::uint32_t program_of(std::uint32_t rank) const;
  std::optional<std::size_t> local_rank_of(std::uint32_t rank) const;

  protocol::WorldPlan plan;
  std::vector<std::uint32_t> node_of_rank;  // nodes count from 0, in the order of their first ranks
  std::vector<std::uint32_t> ranks;         // the world ranks on this node, by local rank
  bool crowded = false;
  protocol::GpuGrant gpus;  // of its ranks here
};

}  // namespace mpid

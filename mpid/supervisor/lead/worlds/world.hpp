#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mpid/protocol/link.pb.h"

namespace mpid {

// One world, as the lead keeps it while any of its ranks runs.
struct World {
  struct EndpointSlot {
    std::optional<std::string> content;
    std::vector<std::uint32_t> waiting_nodes;
  };
  struct Round {
    std::set<std::uint32_t> finalizing_nodes;
    bool released = false;
    std::map<std::uint32_t, EndpointSlot> endpoints;  // by rank
  };

  EndpointSlot& endpoint_of(const protocol::RankId& rank) { return rounds[rank.round()].endpoints[rank.rank()]; }

  std::uint32_t number = 0;
  std::uint64_t id = 0;
  std::vector<std::uint32_t> node_of_rank;
  std::vector<std::uint32_t> nodes;         // each once
  std::optional<protocol::RankId> spawner;  // the rank whose MPI_Comm_spawn waits for this world
  std::string spawned_ranks;                // its answer
  std::size_t awaited_nodes = 0;            // nodes that still owe `prepared`, and later `started`
  std::vector<bool> ended;                  // by rank
  std::size_t running = 0;
  std::map<std::uint32_t, std::uint32_t> unlost_on_node;  // of its ranks; empty until the first loss
  std::set<std::uint32_t> emptied_nodes;                  // by losses

  std::map<std::uint32_t, Round> rounds;
  std::set<std::uint32_t> mpi_done_nodes;
  std::optional<protocol::RankId> latest_joiner;  // the first rank to begin the latest round (link.proto)
  std::optional<protocol::RankId> earliest_exit;  // of the ranks that have ended, one that completed the fewest rounds
};

using Worlds = std::map<std::uint32_t, World>;  // by number

}  // namespace mpid

// Which nodes the ranks of a spawn go to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/protocol/link.pb.h"

namespace mpid {

struct SpawnHost {
  protocol::Offer offer;
  std::uint32_t running = 0;  // of the job's ranks
  std::string obstacle;       // why the job cannot have a supervisor there, if that has turned out
};

struct SpawnPlaces {
  std::vector<std::uint32_t> ranks_of_program;
  std::vector<std::uint32_t> node_of_rank;
};

// Free room fills in the order of `hosts`, into which the result points. Further ranks share the cores of the hosts
// that a hint names, or else of those that have room at all. "localhost" is `asking_node`.
Result<SpawnPlaces> place_spawn(const protocol::SpawnQuestion& question, std::vector<SpawnHost> hosts,
                                const std::string& asking_node);

}  // namespace mpid

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "mpid/supervisor/lead/roster.hpp"

namespace mpid {

// The lead's part in PMI and PMIx: it carries their data between the nodes, and reads none of it.
class PmiExchange {
 public:
  PmiExchange(Roster& roster, const protocol::Assignment& assignment) : roster_(roster), assignment_(assignment) {}

  void announce();  // tells the nodes that the job keeps its own MPI
  Result<void> take(std::uint32_t node, const protocol::Fence& fence);
  void take(std::uint32_t node, const protocol::Fetch& fetch);

 private:
  struct Gathering {
    std::vector<std::uint32_t> nodes;
    std::string data;
  };

  Roster& roster_;
  const protocol::Assignment& assignment_;
  std::map<std::string, Gathering> fences_;  // by name
};

}  // namespace mpid

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/supervisor/lead/nodes/job_nodes.hpp"

namespace mpid {

// The lead's part in PMI and PMIx: it carries their data between the nodes, and reads none of it.
class PmiExchange {
 public:
  PmiExchange(JobNodes& nodes, const protocol::Assignment& assignment) : nodes_(nodes), assignment_(assignment) {}

  void announce();  // tells the nodes that the job keeps its own MPI
  Result<void> take(std::uint32_t node, const protocol::Fence& fence);
  void take(std::uint32_t node, const protocol::Fetch& fetch);

  // Once the job is ending, a fence of all nodes no longer waits for those whose ranks are gone.
  void note_mpi_done(std::uint32_t node);
  void stop();

 private:
  struct Gathering {
    std::uint32_t wanted_nodes = 0;
    std::set<std::uint32_t> nodes;
    std::string data;
  };

  void complete_fences();
  bool is_complete(const Gathering& gathering) const;

  JobNodes& nodes_;
  const protocol::Assignment& assignment_;
  std::map<std::string, Gathering> fences_;  // by name
  std::set<std::uint32_t> mpi_done_nodes_;
  bool stopped_ = false;
};

}  // namespace mpid

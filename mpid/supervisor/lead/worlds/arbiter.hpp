// In a job that outlives its ranks, the lead gives all losses and revocations one order. So it can also decide the
// agreements that a loss has interrupted; libmpi/recovery/agreement.hpp says why that is safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mpid/base/rank_wire.hpp"
#include "mpid/supervisor/lead/nodes/job_nodes.hpp"
#include "mpid/supervisor/lead/worlds/world.hpp"

namespace mpid {

class Arbiter {
 public:
  explicit Arbiter(JobNodes& nodes) : nodes_(nodes) {}

  void announce_loss(const World& world, const std::vector<std::uint32_t>& ranks);
  bool is_lost(std::uint64_t world_id, std::uint32_t rank) const;  // the id of any round

  void pass_on(const std::string& interruption);
  void take_proposal(const World& world, const protocol::RankText& message);

 private:
  using Process = std::pair<std::uint64_t, std::uint32_t>;  // as the ranks name it
  struct Agreement {
    std::set<Process> awaited;
    std::vector<std::pair<std::uint32_t, protocol::RankId>> waiting;  // with their nodes
    wire::Decision decision;
    bool is_decided = false;
  };

  bool settle(Agreement& agreement);  // returns whether nobody will ask for it again

  JobNodes& nodes_;
  std::uint32_t last_loss_ = 0;
  std::map<std::uint64_t, std::set<std::uint32_t>> lost_;  // by the world's id
  std::set<std::string> interruptions_;
  std::map<std::uint64_t, Agreement> agreements_;
};

}  // namespace mpid

#pragma once

#include <cstdint>
#include <optional>

#include "mpid/supervisor/common/job_link.hpp"
#include "mpid/supervisor/common/starter_link.hpp"
#include "mpid/supervisor/lead/job_state.hpp"
#include "mpid/supervisor/lead/nodes/node_links.hpp"

namespace mpid {

// Says why the job has lost a node. A fault of the lead's own node comes first, since the link's error would blame the
// other one.
class LossExplainer {
 public:
  LossExplainer(Loop& loop, const protocol::Assignment& assignment, const StarterLink& starter, const NodeLinks& nodes);

  void watch_for_stalls() { stalls_.start(); }

  Cause explain(std::uint32_t node, const Error& why, Phase phase);
  std::optional<Cause> own_shortage() const;
  std::optional<Cause> own_stall(std::uint32_t node);

 private:
  const protocol::Assignment& assignment_;
  const StarterLink& starter_;
  const NodeLinks& nodes_;
  StallWatch stalls_;
};

}  // namespace mpid

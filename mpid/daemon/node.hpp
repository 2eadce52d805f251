// The daemon's parts, for the code that serves requests with them.
#pragma once

#include "mpid/config/configuration.hpp"
#include "mpid/daemon/jobs/core_queue.hpp"
#include "mpid/daemon/jobs/job_table.hpp"
#include "mpid/daemon/mesh/mesh.hpp"

namespace mpid {

class Claims;
class DetachedJobs;
class Launches;

struct Node {
  using OnReloaded = std::function<void(const Result<void>&)>;

  Loop& loop;
  const std::string& configuration_path;
  const Configuration& configuration;
  Containment& containment;
  CoreQueue& cores;
  JobTable& jobs;
  Health& health;
  Drain& drain;
  Mesh& mesh;
  Claims& claims;
  Launches& launches;
  DetachedJobs& detached;
  std::function<void(OnReloaded)> reload;

  const NodeSettings& settings() const { return configuration.settings.node; }

  protocol::NodeState own_state() const;  // what this node tells the others of itself
};

}  // namespace mpid

// The daemon's parts, for the code that serves requests with them.
#pragma once

#include "mpid/config/configuration.hpp"
#include "mpid/daemon/jobs/core_queue.hpp"
#include "mpid/daemon/jobs/drain.hpp"
#include "mpid/daemon/jobs/job_table.hpp"
#include "mpid/daemon/mesh/mesh.hpp"

namespace mpid {

struct Node {
  Loop& loop;
  const std::string& configuration_path;
  const Configuration& configuration;
  Containment& containment;
  CoreQueue& cores;
  JobTable& jobs;
  Drain& drain;
  Mesh& mesh;

  const NodeSettings& settings() const { return configuration.settings.node; }

  // What this node tells the others of itself.
  protocol::NodeState own_state() const;
  protocol::NodeList list_nodes() const;
};

}  // namespace mpid

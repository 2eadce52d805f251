// What is left of jobs whose mpictl and supervisor were both killed. The user's next launch removes it.
#pragma once

#include <string>
#include <vector>

#include "mpid/launch/session.hpp"

namespace mpid {

struct DeadJobs {
  std::vector<std::string> cgroups;
  std::vector<Session> sessions;

  bool empty() const { return cgroups.empty() && sessions.empty(); }

  // Kills their processes, waits up to a second for those to go, and removes the rest. It blocks.
  void sweep() const;
};

// The cgroups of this user's dead jobs beside `job_cgroup`, which may be empty.
std::vector<std::string> abandoned_cgroups_beside(const std::string& job_cgroup);

}  // namespace mpid

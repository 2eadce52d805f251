// The layout of one job's cgroup, which is the same in a scope and in a subtree of our own.
#pragma once

#include <span>
#include <string>

#include "mpid/base/result.hpp"
#include "mpid/containment/containment.hpp"

namespace mpid::job_cgroup {

inline std::string name(const std::string& job) { return "mpid-job-" + job; }
inline std::string supervisor_leaf(const std::string& group) { return group + "/supervisor"; }
inline std::string ranks_leaf(const std::string& group) { return group + "/ranks"; }

// Whether `group` is named as a job's is. A path from a damaged record must never lead to a kill.
bool is_job(const std::string& group);

// Makes the leaves, and lets the user start and kill ranks, but not change their limits.
Result<void> make_leaves(const std::string& group, uid_t user);

// Call it when no process is left in `group` itself.
Result<void> set_limits(const std::string& group, const EnclosureRequest& request);

// Keeps the ranks on these CPUs whatever affinity they ask for, if the job's cgroup has the cpuset controller.
void set_cpus(const std::string& group, std::span<const std::uint32_t> cpus);

Result<void> remove(const std::string& group);

// For a supervisor that has outlived its starter: removes the job's group that it is in, if any.
void leave_and_remove();

// The error for a memory limit that cannot be enforced.
Error cannot_limit_memory(const std::string& cause);

}  // namespace mpid::job_cgroup

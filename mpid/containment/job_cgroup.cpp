#include "mpid/containment/job_cgroup.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "mpid/base/file.hpp"
#include "mpid/containment/cgroup.hpp"
#include "mpid/containment/usage.hpp"

namespace mpid {
namespace job_cgroup {

bool is_job(const std::string& group) {
  return group.starts_with('/') && group.substr(group.rfind('/') + 1).starts_with(name(""));
}

Result<void> make_leaves(const std::string& group, uid_t user) {
  const std::string ranks = ranks_leaf(group);
  for (const std::string& leaf : {supervisor_leaf(group), ranks}) {
    if (::mkdir(leaf.c_str(), 0755) < 0) return errno_error("make {}", leaf);
  }
  if (user == ::geteuid()) return {};
  // To start a process in another group takes the right to write cgroup.procs there, and in the common ancestor.
  for (const std::string& file : {group + "/cgroup.procs", ranks + "/cgroup.procs", ranks + "/cgroup.kill"}) {
    if (::chown(file.c_str(), user, static_cast<gid_t>(-1)) < 0 && errno != ENOENT)
      return errno_error("chown {}", file);
  }
  return {};
}

Result<void> set_limits(const std::string& group, const EnclosureRequest& request) {
  const std::string controllers = group + "/cgroup.subtree_control";
  const std::string ranks = ranks_leaf(group);
  if (request.max_tasks > 0 && write_kernel_file(controllers, "+pids")) {
    const Result<void> limited = write_kernel_file(ranks + "/pids.max", std::to_string(request.max_tasks));
    if (!limited) return limited.error();
  }
  const Result<void> counted = write_kernel_file(controllers, "+memory");  // without a limit too, for the peak
  if (request.memory_bytes == 0) return {};
  if (!counted) return cannot_limit_memory("the job's cgroup has no memory controller");
  // Swap would let the job outgrow its limit, slowly. Kernels without swap accounting lack the file.
  static_cast<void>(write_kernel_file(ranks + "/memory.swap.max", "0"));
  return write_kernel_file(ranks + "/memory.max", std::to_string(request.memory_bytes));
}

void set_cpus(const std::string& group, std::span<const std::uint32_t> cpus) {
  if (!is_job(group) || cpus.empty() || !write_kernel_file(group + "/cgroup.subtree_control", "+cpuset")) return;
  std::string list;
  for (const std::uint32_t cpu : cpus) list += fmt::format("{}{}", list.empty() ? "" : ",", cpu);
  static_cast<void>(write_kernel_file(ranks_leaf(group) + "/cpuset.cpus", list));
}

// Tries the two leaves first: there are usually no other groups, and a search takes time and descriptors.
Result<void> remove(const std::string& group) {
  for (const std::string& leaf : {ranks_leaf(group), supervisor_leaf(group)}) ::rmdir(leaf.c_str());
  return cgroup::remove(group);
}

void leave_and_remove() {
  const Result<std::string> own = cgroup::of_process(0);
  if (!own) return;
  const std::string group = own->substr(0, own->rfind('/'));
  if (*own != supervisor_leaf(group) || !is_job(group) || group.ends_with(".scope")) return;  // systemd removes a scope
  if (write_kernel_file(group + "/../cgroup.procs", "0")) static_cast<void>(remove(group));
}

Error cannot_limit_memory(const std::string& cause) { return make_error("--memory cannot be enforced: {}", cause); }

}  // namespace job_cgroup

Usage read_usage(const std::string& job_cgroup) {
  if (job_cgroup.empty()) return {};
  const std::string ranks = job_cgroup::ranks_leaf(job_cgroup);
  return {.cpu_time = std::chrono::microseconds{cgroup::read_number(ranks, "cpu.stat", "usage_usec")},
          .peak_memory_bytes = cgroup::read_number(ranks, "memory.peak"),
          .memory_limit_bytes = cgroup::read_number(ranks, "memory.max"),
          .memory_limit_hits = cgroup::read_number(ranks, "memory.events", "oom"),
          .out_of_memory_kills = cgroup::read_number(ranks, "memory.events", "oom_kill"),
          .refused_forks = cgroup::read_number(ranks, "pids.events", "max")};
}

}  // namespace mpid

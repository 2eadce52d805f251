#include "mpictl/mpiexec/allocation.hpp"

#include <cstdlib>

#include "mpid/base/host_names.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// "2(x3),1" is 2, 2, 2 and 1.
Result<std::vector<std::string_view>> expand_counts(std::string_view list) {
  std::vector<std::string_view> counts;
  for (const std::string_view item : split(list, ",")) {
    const std::vector<std::string_view> parts = split(item, "(x)");
    const Result<std::uint64_t> repeats = parse_number(parts.size() > 1 ? parts[1] : "1", 1, max_hosts);
    if (parts.empty() || !repeats || counts.size() + *repeats > max_hosts)
      return make_error("cannot read {}", in_quotes(list));
    counts.insert(counts.end(), *repeats, parts[0]);
  }
  return counts;
}

Result<std::string> slurm_hosts(std::string_view nodes) {
  std::vector<std::string> hosts;
  for (const std::string_view pattern : split_host_list(nodes)) {
    const Result<std::vector<std::string>> names = expand_host_names(pattern);
    if (!names) return names.error().context("SLURM_JOB_NODELIST");
    hosts.insert(hosts.end(), names->begin(), names->end());
    if (hosts.size() > max_hosts) return make_error("SLURM_JOB_NODELIST: more than {} nodes", max_hosts);
  }
  const char* source = variable("SLURM_TASKS_PER_NODE").empty() ? "SLURM_JOB_CPUS_PER_NODE" : "SLURM_TASKS_PER_NODE";
  const Result<std::vector<std::string_view>> counts = expand_counts(variable(source));
  if (!counts) return counts.error().context("{}", source);
  if (!counts->empty() && counts->size() != hosts.size()) {
    return make_error("{} describes {} nodes, and SLURM_JOB_NODELIST {}", source, counts->size(), hosts.size());
  }
  for (std::size_t node = 0; node < counts->size(); ++node) hosts[node] += fmt::format(":{}", (*counts)[node]);
  return join(hosts, ",");
}

}  // namespace

Result<void> use_allocation(JobWords& job) {
  if (const std::string_view nodes = variable("SLURM_JOB_NODELIST"); !nodes.empty()) {
    const Result<std::string> hosts = slurm_hosts(nodes);
    if (!hosts) return hosts.error();
    job.hosts = *hosts;
  } else if (const std::string_view file = variable("PBS_NODEFILE"); !file.empty()) {
    job.hostfile = file;
  }
  return {};
}

}  // namespace mpid

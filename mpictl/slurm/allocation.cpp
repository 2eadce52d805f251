#include "mpictl/slurm/allocation.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "mpictl/slurm/commands.hpp"
#include "mpid/base/file.hpp"
#include "mpid/base/host_names.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/hosts.hpp"
#include "mpid/placement/gpus.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_settings_bytes = std::size_t{16} << 20;
constexpr std::uint64_t default_kill_wait_s = 30;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// "2(x3),1" is 2, 2, 2 and 1.
Result<std::vector<std::uint32_t>> expand_counts(std::string_view list) {
  std::vector<std::uint32_t> counts;
  for (const std::string_view item : split(list, ",")) {
    const std::vector<std::string_view> parts = split(item, "(x)");
    const Result<std::uint64_t> count = parse_number(parts.empty() ? "" : parts[0], 1, max_host_slots);
    const Result<std::uint64_t> repeats = parse_number(parts.size() > 1 ? parts[1] : "1", 1, max_hosts);
    if (!count || !repeats || counts.size() + *repeats > max_hosts)
      return make_error("cannot read {}", in_quotes(list));
    counts.insert(counts.end(), *repeats, static_cast<std::uint32_t>(*count));
  }
  return counts;
}

const char* first_set(const char* preferred, const char* other) {
  return variable(preferred).empty() ? other : preferred;
}

std::string_view value_of(std::string_view word) { return word.substr(word.find('=') + 1); }

std::string without_parentheses(std::string_view text) {
  std::string rest;
  bool is_inside = false;
  for (const char letter : text) {
    if (!is_inside && letter != '(') rest += letter;
    is_inside = letter == '(' || (is_inside && letter != ')');
  }
  return rest;
}

using ResourcesByNode = std::map<std::string, std::string>;

// scontrol has lines such as "Nodes=n[2-3] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0,3)".
Result<ResourcesByNode> ask_for_resources() {
  const Result<std::string> job = ask_slurm(fmt::format("scontrol --details show job {}", own_slurm_job().value_or(0)));
  if (!job) return job.error();
  ResourcesByNode by_node;
  for (const std::string_view line : split(*job, "\n")) {
    const std::vector<std::string_view> words = split(line, " ");
    if (words.empty() || !words.front().starts_with("Nodes=") || !words.back().starts_with("GRES=")) continue;
    for (const std::string_view pattern : split_host_list(value_of(words.front()))) {
      const Result<std::vector<std::string>> names = expand_host_names_keeping_case(pattern);
      if (!names) return names.error().context("scontrol");
      for (const std::string& name : *names) by_node[name] = without_parentheses(value_of(words.back()));
    }
  }
  return by_node;
}

// "gpu:a100:2,gpu:v100:1,nic:1" has 3.
std::uint32_t gpus_among(std::string_view resources) {
  std::uint32_t gpus = 0;
  for (const std::string_view resource : split(resources, ",")) {
    const Result<std::uint64_t> count = parse_number(resource.substr(resource.rfind(':') + 1), 0, max_node_gpus);
    if (resource.starts_with("gpu:") && count) gpus += static_cast<std::uint32_t>(*count);
  }
  return gpus;
}

}  // namespace

std::optional<std::uint32_t> own_slurm_job() {
  const Result<std::uint64_t> number = parse_number(variable("SLURM_JOB_ID"), 1, UINT32_MAX);
  return number ? std::optional{static_cast<std::uint32_t>(*number)} : std::nullopt;
}

Result<Allocation> read_allocation() {
  const char* list = first_set("SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST");
  const char* counted =
      first_set("SLURM_STEP_TASKS_PER_NODE", first_set("SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"));
  Allocation allocation{.node_list = std::string{variable(list)}};
  if (allocation.node_list.empty()) return allocation;
  for (const std::string_view pattern : split_host_list(allocation.node_list)) {
    const Result<std::vector<std::string>> names = expand_host_names_keeping_case(pattern);
    if (!names) return names.error().context("{}", list);
    for (const std::string& name : *names) allocation.nodes.push_back({name});
    if (allocation.nodes.size() > max_hosts) return make_error("{}: more than {} nodes", list, max_hosts);
  }
  const Result<std::vector<std::uint32_t>> counts = expand_counts(variable(counted));
  if (!counts) return counts.error().context("{}", counted);
  if (counts->size() != allocation.nodes.size())
    return make_error("{} describes {} nodes, and {} {}", counted, counts->size(), list, allocation.nodes.size());
  for (std::size_t node = 0; node < counts->size(); ++node) allocation.nodes[node].tasks = (*counts)[node];

  if (const Result<std::uint64_t> cpus = parse_number(variable("SLURM_CPUS_PER_TASK"), 1, max_host_slots))
    allocation.cpus_per_task = static_cast<std::uint32_t>(*cpus);
  allocation.has_stated_tasks =
      allocation.cpus_per_task != 0 || !variable("SLURM_NTASKS").empty() || !variable("SLURM_NTASKS_PER_NODE").empty();
  return allocation;
}

Result<void> find_resources(Allocation& allocation) {
  const auto is_set = [](const char* name) { return !variable(name).empty(); };
  if (!is_set("SLURM_GPUS") && !is_set("SLURM_GPUS_PER_TASK") && !is_set("SLURM_GPUS_PER_SOCKET") &&
      !is_set("SLURM_NTASKS_PER_GPU") && variable("SLURM_TRES_PER_TASK").find("gres") == std::string_view::npos) {
    return {};
  }
  Result<ResourcesByNode> by_node = ask_for_resources();
  if (!by_node) return by_node.error();
  for (Allocation::Node& node : allocation.nodes) node.resources = (*by_node)[node.name];
  return {};
}

Result<void> count_gpus(Allocation& allocation) {
  const bool can_ask = has_srun();
  Result<ResourcesByNode> by_node = can_ask ? ask_for_resources() : ResourcesByNode{};
  if (!by_node) return by_node.error();
  for (Allocation::Node& node : allocation.nodes) {
    const bool is_all_we_know = !can_ask && node.name == variable("SLURMD_NODENAME");
    node.gpus = is_all_we_know ? static_cast<std::uint32_t>(split(variable(visible_gpus_variable), ",").size())
                               : gpus_among((*by_node)[node.name]);
  }
  return {};
}

// Slurm counts hardware threads as CPUs, if a core has several.
std::uint32_t cores_of_task(std::uint32_t cpus_per_task, std::uint32_t stated, std::uint32_t available) {
  if (cpus_per_task <= 1 || stated > cpus_per_task) return stated;
  return std::clamp(available, 1U, stated != 0 ? stated : cpus_per_task);
}

std::string slurm_settings_path() {
  for (const char* path :
       std::array<const char*, 3>{std::getenv("SLURM_CONF"), "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"}) {
    if (path != nullptr && ::access(path, R_OK) == 0) return path;
  }
  return {};
}

// Asking the controller would cost it a request for each job.
protocol::UnderSlurm describe_slurm() {
  constexpr std::string_view key = "killwait=";
  std::uint64_t kill_wait_s = default_kill_wait_s;
  const Result<std::string> text = read_file(slurm_settings_path(), max_settings_bytes);
  const std::string settings = text ? lowercase(*text) : "";
  for (const std::string_view line : split(settings, "\n")) {
    for (const std::string_view word : split(line.substr(0, line.find('#')), " \t\r")) {
      if (!word.starts_with(key)) continue;
      if (const Result<std::uint64_t> seconds = parse_number(word.substr(key.size()), 0, UINT16_MAX))
        kill_wait_s = *seconds;
    }
  }
  protocol::UnderSlurm slurm;
  slurm.set_kill_wait_ms(kill_wait_s * 1000);
  return slurm;
}

}  // namespace mpid

#include "mpictl/submit/batch_hosts.hpp"

#include <cstdlib>

#include "mpid/base/file.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{64} << 20;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Each line is "HOST SLOTS QUEUE PROCESSORS".
Result<std::string> grid_engine_hosts(const std::string& path) {
  const Result<std::string> text = read_file(path, max_file_bytes);
  if (!text) return text.error().context("PE_HOSTFILE");
  std::vector<std::string> hosts;
  for (const std::string_view line : split(*text, "\r\n")) {
    const std::vector<std::string_view> words = split(line, " \t");
    if (words.size() == 1) return make_error("PE_HOSTFILE: {} has no number of slots", in_quotes(line));
    if (!words.empty()) hosts.push_back(fmt::format("{}:{}", words[0], words[1]));
  }
  return join(hosts, ",");
}

// "HOST SLOTS HOST SLOTS ..."
Result<std::string> lsf_hosts(const std::string& list) {
  const std::vector<std::string_view> words = split(list, " \t");
  if (words.size() % 2 != 0) return make_error("LSB_MCPU_HOSTS: {} lacks a number of slots", in_quotes(list));
  std::vector<std::string> hosts;
  for (std::size_t at = 0; at < words.size(); at += 2) hosts.push_back(fmt::format("{}:{}", words[at], words[at + 1]));
  return join(hosts, ",");
}

// A host stands there once for each of its slots, even if each has only one.
Result<std::string> hosts_by_mention(const Result<std::string>& list) {
  if (!list) return list;
  std::vector<std::string> hosts;
  for (const std::string_view name : split(*list, " \t\r\n")) hosts.push_back(fmt::format("{}:1", name));
  return join(hosts, ",");
}

}  // namespace

Result<void> use_batch_hosts(JobWords& job) {
  const bool is_spawned = !variable(wire::parent_port_variable).empty();
  if (job.hosts || job.hostfile || job.no_daemon || is_spawned) return {};
  Result<std::string> hosts = std::string{};
  if (const std::string file = variable("PBS_NODEFILE"); !file.empty()) {
    job.hostfile = file;
  } else if (const std::string path = variable("PE_HOSTFILE"); !path.empty()) {
    hosts = grid_engine_hosts(path);
  } else if (const std::string pairs = variable("LSB_MCPU_HOSTS"); !pairs.empty()) {
    hosts = lsf_hosts(pairs);
  } else if (const std::string names = variable("LSB_DJOB_HOSTFILE"); !names.empty()) {
    hosts = hosts_by_mention(read_file(names, max_file_bytes));
  } else {
    hosts = hosts_by_mention(variable("LSB_HOSTS"));
  }
  if (!hosts) return hosts.error();
  if (!hosts->empty()) job.hosts = *hosts;
  return {};
}

}  // namespace mpid

#include "mpictl/submit/batch_hosts.hpp"

#include <cstdlib>

#include "mpictl/slurm/allocation.hpp"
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

Result<std::vector<HostEntry>> parsed(const Result<std::string>& list) {
  if (!list) return list.error();
  return trimmed(*list).empty() ? std::vector<HostEntry>{} : parse_host_list(*list);
}

Result<std::vector<HostEntry>> mentions() {
  if (const std::string file = variable("PBS_NODEFILE"); !file.empty()) return read_hostfile(file);
  if (const std::string file = variable("PE_HOSTFILE"); !file.empty()) return parsed(grid_engine_hosts(file));
  if (const std::string pairs = variable("LSB_MCPU_HOSTS"); !pairs.empty()) return parsed(lsf_hosts(pairs));
  if (const std::string file = variable("LSB_DJOB_HOSTFILE"); !file.empty()) return read_hostfile(file);
  return parsed(variable("LSB_HOSTS"));
}

}  // namespace

// A bare name stands there once for each of its slots, even if each host has only one.
Result<std::vector<HostEntry>> batch_hosts() {
  if (own_slurm_job() || !variable(wire::parent_port_variable).empty()) return std::vector<HostEntry>{};
  const Result<std::vector<HostEntry>> hosts = mentions();
  return hosts ? one_slot_each(*hosts) : hosts;
}

}  // namespace mpid

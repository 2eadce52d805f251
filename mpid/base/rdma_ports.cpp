#include "mpid/base/rdma_ports.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr int max_gids = 256;          // an address vector has 8 bits for the index
constexpr int max_gids_in_a_gap = 32;  // the kernel fills the table from its start

// Empty if it cannot be read.
std::string attribute(const std::string& path) {
  const Result<std::string> text = read_file(path, 64 << 10);
  return text ? std::string{trimmed(*text)} : std::string{};
}

// The number that a text starts with, as in "100 Gb/sec (4X EDR)".
long leading_number(std::string_view text) { return std::strtol(std::string{text}.c_str(), nullptr, 10); }

std::vector<std::string> sorted_names(const std::string& folder) {
  Result<std::vector<std::string>> names = list_folder(folder);
  if (!names) return {};
  std::sort(names->begin(), names->end());
  return std::move(*names);
}

// From "0-3,8".
std::vector<long> numbers_in(const std::string& list) {
  std::vector<long> numbers;
  for (const std::string_view range : split(list, ",")) {
    const long last = leading_number(range.substr(range.find('-') + 1));
    for (long number = leading_number(range); number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

// The sum, over `cpus`, of the NUMA distance to a device. It is 0 if the device's NUMA node is unknown.
long distance_to(const std::string& device_folder, const std::vector<std::uint32_t>& cpus, const std::string& sysfs) {
  constexpr long local_distance = 10;
  const std::string folder = sysfs + "/devices/system/node/";
  const std::string home = attribute(device_folder + "/device/numa_node");
  const std::string row = attribute(fmt::format("{}node{}/distance", folder, home));
  const std::vector<std::string_view> distances = split(row, " ");
  const std::vector<long> nodes = numbers_in(attribute(folder + "online"));
  long sum = 0;
  for (std::size_t index = 0; index < std::min(nodes.size(), distances.size()); ++index) {
    for (const long cpu : numbers_in(attribute(fmt::format("{}node{}/cpulist", folder, nodes[index])))) {
      if (std::find(cpus.begin(), cpus.end(), cpu) != cpus.end())
        sum += leading_number(distances[index]) - local_distance;
    }
  }
  return sum;
}

// All zeros if it is no address. RoCE maps IPv4 into IPv6.
Gid gid_of(const std::string& address) {
  const std::string mapped = address.find(':') == std::string::npos ? "::ffff:" + address : address;
  Gid gid{};
  return ::inet_pton(AF_INET6, mapped.c_str(), gid.data()) == 1 ? gid : Gid{};
}

// The lower the result, the likelier it is that other nodes can reach this GID.
int rank_of_gid(const Gid& gid, const Gid& own_address) {
  if (gid == own_address) return 0;
  if (gid[0] == 0 && gid[10] == 0xff && gid[11] == 0xff) return 1;
  const bool is_link_local = gid[0] == 0xfe && (gid[1] & 0xc0) == 0x80;
  return is_link_local ? 3 : 2;
}

// An unused entry may keep InfiniBand's subnet prefix.
bool is_used(const Gid& gid) {
  return std::any_of(gid.begin() + 8, gid.end(), [](std::uint8_t byte) { return byte != 0; });
}

class Survey {
 public:
  Survey(const VerbsSettings& settings, const std::string& address) : settings_(settings), address_(gid_of(address)) {}

  void consider_device(const std::string& device, const std::string& folder, long distance) {
    for (const std::string& number : sorted_names(folder + "/ports")) {
      RdmaPort port{.device = device, .number = static_cast<std::uint8_t>(leading_number(number))};
      if (is_allowed(port)) consider_port(std::move(port), fmt::format("{}/ports/{}/", folder, number), distance);
    }
  }

  RdmaChoice outcome(const std::vector<std::string>& devices) const {
    if (best_) return {.port = best_};
    if (problem_) return {.problem = problem_};
    if (!inactive_.empty()) {
      return {.problem = {{fmt::format("no port is active among {}", join(inactive_, ", ")),
                           "check the cable and the subnet manager; 'rdma link' shows the ports"}}};
    }
    return {.problem = {{fmt::format("verbs_devices names no port of {}", join(devices, ", ")),
                         "correct that setting; 'rdma link' shows the ports"}}};
  }

 private:
  using Merit = std::tuple<bool, long, long, int>;  // the lowest wins

  bool is_allowed(const RdmaPort& port) const {
    const auto names_it = [&](const std::string& name) { return name == port.device || name == port.name(); };
    return settings_.devices.empty() || std::any_of(settings_.devices.begin(), settings_.devices.end(), names_it);
  }

  void consider_port(RdmaPort port, const std::string& folder, long distance) {
    if (!attribute(folder + "state").ends_with(" ACTIVE")) return inactive_.push_back(port.name());
    const std::string link_layer = attribute(folder + "link_layer");
    port.is_infiniband = link_layer == "InfiniBand";
    if (!port.is_infiniband && link_layer != "Ethernet") {
      problem_ = {port.name() + " is neither InfiniBand nor RoCE", "leave verbs out of the setting transports"};
    } else if (choose_gid(port, folder)) {
      const Merit merit{!port.is_infiniband, -leading_number(attribute(folder + "rate")), distance,
                        rank_of_gid(port.gid, address_)};
      if (best_ && merit >= best_merit_) return;
      best_ = std::move(port);
      best_merit_ = merit;
    }
  }

  bool choose_gid(RdmaPort& port, const std::string& folder) {
    if (settings_.gid_index < 0 && !port.is_infiniband) return choose_roce_gid(port, folder);
    port.gid_index = static_cast<std::uint8_t>(std::max(settings_.gid_index, 0));
    port.gid = gid_of(attribute(fmt::format("{}gids/{}", folder, port.gid_index)));
    if (is_used(port.gid)) return true;
    problem_ = {fmt::format("{} has no GID at index {}", port.name(), port.gid_index),
                "correct the setting verbs_gid_index; 'ibv_devinfo -v' shows the GIDs"};
    return false;
  }

  bool choose_roce_gid(RdmaPort& port, const std::string& folder) {
    for (int index = 0, last_used = 0; index < std::min(max_gids, last_used + max_gids_in_a_gap); ++index) {
      const Gid gid = gid_of(attribute(fmt::format("{}gids/{}", folder, index)));
      if (!is_used(gid)) continue;
      last_used = index;
      if (attribute(fmt::format("{}gid_attrs/types/{}", folder, index)) != "RoCE v2") continue;
      if (is_used(port.gid) && rank_of_gid(gid, address_) >= rank_of_gid(port.gid, address_)) continue;
      port.gid_index = static_cast<std::uint8_t>(index);
      port.gid = gid;
    }
    if (is_used(port.gid)) return true;
    problem_ = {port.name() + " has no RoCE v2 address",
                "give its network interface an IP address, or for iWARP leave verbs out of the setting transports"};
    return false;
  }

  const VerbsSettings& settings_;
  Gid address_;
  std::optional<RdmaPort> best_;
  Merit best_merit_;
  std::optional<RdmaProblem> problem_;  // of a port that is active
  std::vector<std::string> inactive_;
};

}  // namespace

RdmaChoice choose_rdma_port(const VerbsSettings& settings, const std::string& address,
                            const std::vector<std::uint32_t>& cpus, const std::string& sysfs) {
  const std::vector<std::string> devices = sorted_names(sysfs + "/class/infiniband");
  if (devices.empty()) return {};
  Survey survey{settings, address};
  for (const std::string& device : devices) {
    const std::string folder = fmt::format("{}/class/infiniband/{}", sysfs, device);
    survey.consider_device(device, folder, devices.size() > 1 ? distance_to(folder, cpus, sysfs) : 0);
  }
  return survey.outcome(devices);
}

RdmaProblem too_little_locked_memory(std::uint64_t limit_bytes) {
  return {fmt::format("ranks may lock only {} of memory (memlock)", format_rounded_size(limit_bytes)),
          "set LimitMEMLOCK=infinity for mpid.service and restart it, or without mpid raise 'ulimit -l'"};
}

}  // namespace mpid

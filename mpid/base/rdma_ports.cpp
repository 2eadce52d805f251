#include "mpid/base/rdma_ports.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr int max_gids = 256;          // an address vector has 8 bits for the index
constexpr int max_gids_in_a_gap = 32;  // the kernel fills the table from its start
constexpr int max_pkeys = 1 << 16;
constexpr long full_member = 0x8000;  // the bit of a partition key without which two ports cannot talk
constexpr int max_roce_priority = 7;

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

// The earlier, the likelier it is that other nodes can reach it.
enum class GidKind : std::uint8_t { ipv4, ipv6, link_local };

GidKind kind_of(const Gid& gid) {
  if (gid[0] == 0 && gid[10] == 0xff && gid[11] == 0xff) return GidKind::ipv4;
  return gid[0] == 0xfe && (gid[1] & 0xc0) == 0x80 ? GidKind::link_local : GidKind::ipv6;
}

// The lower, the better.
int rank_of_gid(const Gid& gid, const Gid& own_address) {
  return gid == own_address ? 0 : 1 + static_cast<int>(kind_of(gid));
}

// What the admin has set for all of a port's traffic in NVIDIA's driver, or else for that of the connection manager.
std::uint8_t system_traffic_class(const RdmaPort& port, const std::string& sysfs) {
  constexpr std::string_view prefix = "Global tclass=";
  const std::string of_driver =
      attribute(fmt::format("{}/class/infiniband/{}/tc/{}/traffic_class", sysfs, port.device, port.number));
  if (of_driver.starts_with(prefix)) return static_cast<std::uint8_t>(leading_number(of_driver.substr(prefix.size())));
  return static_cast<std::uint8_t>(leading_number(attribute(
      fmt::format("{}/kernel/config/rdma_cm/{}/ports/{}/default_roce_tos", sysfs, port.device, port.number))));
}

// An unused entry may keep InfiniBand's subnet prefix.
bool is_used(const Gid& gid) {
  return std::any_of(gid.begin() + 8, gid.end(), [](std::uint8_t byte) { return byte != 0; });
}

class Survey {
 public:
  Survey(const VerbsSettings& settings, const std::string& address, const std::string& sysfs)
      : settings_(settings), address_(gid_of(address)), sysfs_(sysfs) {}

  void consider_device(const std::string& device, const std::string& folder, long distance) {
    for (const std::string& number : sorted_names(folder + "/ports")) {
      RdmaPort port{.device = device, .number = static_cast<std::uint8_t>(leading_number(number))};
      if (is_allowed(port)) consider_port(std::move(port), fmt::format("{}/ports/{}/", folder, number), distance);
    }
  }

  RdmaChoice outcome(const std::vector<std::string>& devices) const {
    if (!usable_.empty()) return best_ports();
    if (problem_) return {.problem = problem_};
    if (!inactive_.empty()) {
      return {.problem = {{fmt::format("no port is active among {}", join(inactive_, ", ")),
                           "check the cable and the subnet manager; 'rdma link' shows the ports"}}};
    }
    return {.problem = {{fmt::format("verbs_devices names no port of {}", join(devices, ", ")),
                         "correct that setting; 'rdma link' shows the ports"}}};
  }

 private:
  struct Candidate {
    RdmaPort port;
    std::tuple<bool, long, long> merit;  // the lowest wins
  };

  RdmaChoice best_ports() const {
    const auto order = [this](const Candidate& each) {
      return std::pair{each.merit, rank_of_gid(each.port.gid, address_)};
    };
    const Candidate& best = *std::ranges::min_element(usable_, {}, order);
    RdmaChoice choice{.port = best.port};
    for (const Candidate& each : usable_) {
      const bool is_equal = each.merit == best.merit && kind_of(each.port.gid) == kind_of(best.port.gid);
      if (is_equal && &each != &best && 1 + choice.equals.size() < max_rdma_ports) choice.equals.push_back(each.port);
    }
    return choice;
  }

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
    } else if (choose_gid(port, folder) && choose_partition(port, folder) && choose_service(port)) {
      usable_.push_back({port, {!port.is_infiniband, -leading_number(attribute(folder + "rate")), distance}});
    }
  }

  // The first entry that fits and makes the port a full member, or else the first that fits.
  bool choose_partition(RdmaPort& port, const std::string& folder) {
    const bool takes_any = settings_.pkey < 0;
    bool is_found = false;
    for (int index = 0; index < max_pkeys; ++index) {
      const std::string text = attribute(fmt::format("{}pkeys/{}", folder, index));
      if (text.empty()) break;
      const long key = std::strtol(text.c_str(), nullptr, 16);
      const long partition = key & ~full_member;
      if (partition == 0 || (!takes_any && partition != (settings_.pkey & ~full_member))) continue;
      const bool is_full = (key & full_member) != 0;
      if (!std::exchange(is_found, true) || is_full) port.pkey_index = static_cast<std::uint16_t>(index);
      if (is_full) break;
    }
    if (is_found || takes_any) return true;
    problem_ = {fmt::format("{} is no member of the partition {:#06x}", port.name(), settings_.pkey),
                fmt::format("correct the setting verbs_pkey; the port's partitions are in {}pkeys", folder)};
    return false;
  }

  // On RoCE the service level is a VLAN's priority. By default, switches take the same from a class's top three bits.
  bool choose_service(RdmaPort& port) {
    port.traffic_class = settings_.traffic_class >= 0 ? static_cast<std::uint8_t>(settings_.traffic_class)
                                                      : system_traffic_class(port, sysfs_);
    const int usual_level = port.is_infiniband ? 0 : port.traffic_class >> 5;
    port.service_level =
        static_cast<std::uint8_t>(settings_.service_level >= 0 ? settings_.service_level : usual_level);
    if (port.is_infiniband || port.service_level <= max_roce_priority) return true;
    problem_ = {fmt::format("{} is RoCE, which has no service level {}", port.name(), port.service_level),
                fmt::format("set verbs_service_level to at most {}", max_roce_priority)};
    return false;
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
  const std::string& sysfs_;
  std::vector<Candidate> usable_;
  std::optional<RdmaProblem> problem_;  // of a port that is active
  std::vector<std::string> inactive_;
};

}  // namespace

RdmaChoice choose_rdma_port(const VerbsSettings& settings, const std::string& address,
                            const std::vector<std::uint32_t>& cpus, const std::string& sysfs) {
  const std::vector<std::string> devices = sorted_names(sysfs + "/class/infiniband");
  if (devices.empty()) return {};
  Survey survey{settings, address, sysfs};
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

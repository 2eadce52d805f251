// The choice of ports, and of their GID, partition and service, in a sysfs that is laid out like the kernel's.
#include "mpid/base/rdma_ports.hpp"

#include <sys/stat.h>

#include "mpid/base/settings_table.hpp"
#include "mpid/containment/remove_tree.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace mpid {
namespace {

struct GidEntry {
  std::string gid;
  std::string type = "RoCE v2";
};

const std::string link_local = "fe80:0000:0000:0000:5054:00ff:fe00:0001";
const std::string ipv6 = "fd00:0000:0000:0000:0000:0000:0000:0005";
const std::string ipv4_10_0_0_5 = "0000:0000:0000:0000:0000:ffff:0a00:0005";
const std::string ipv4_10_1_0_5 = "0000:0000:0000:0000:0000:ffff:0a01:0005";
const std::string unused = "0000:0000:0000:0000:0000:0000:0000:0000";
const std::string version_1 = "IB/RoCE v1";

class Sysfs {
 public:
  void put(const std::string& path, const std::string& text) const {
    for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      ::mkdir((folder_.path() + "/" + path.substr(0, slash)).c_str(), 0700);
    }
    folder_.write(path, text + "\n");
  }

  // Returns the port's folder.
  std::string add_roce(const std::string& device, const std::vector<GidEntry>& gids, int port = 1) const {
    std::string folder = fmt::format("class/infiniband/{}/ports/{}/", device, port);
    put(folder + "state", "4: ACTIVE");
    put(folder + "link_layer", "Ethernet");
    put(folder + "rate", "100 Gb/sec (4X EDR)");
    for (std::size_t index = 0; index < gids.size(); ++index) {
      put(fmt::format("{}gids/{}", folder, index), gids[index].gid);
      if (gids[index].gid != unused) put(fmt::format("{}gid_attrs/types/{}", folder, index), gids[index].type);
    }
    return folder;
  }

  std::string add_infiniband(const std::string& device, int port = 1) const {
    std::string folder = add_roce(device, {{link_local, version_1}, {"fe80:0000:0000:0000:0000:0000:0000:0000"}}, port);
    put(folder + "link_layer", "InfiniBand");
    return folder;
  }

  RdmaChoice choose() const { return choose_rdma_port(settings, address, cpus, folder_.path()); }

  // "mlx5_0:1 3" for a port and its GID's index, or else what is wrong.
  std::string outcome() const {
    const RdmaChoice choice = choose();
    if (choice.port) return fmt::format("{} {}", choice.port->name(), choice.port->gid_index);
    return choice.problem && !choice.problem->cure.empty() ? choice.problem->what : "nothing";
  }

  // The names of all ports that a rank would use.
  std::string ports() const {
    const RdmaChoice choice = choose();
    std::string names = choice.port ? choice.port->name() : "";
    for (const RdmaPort& port : choice.equals) names += " " + port.name();
    return names;
  }

  RdmaPort port() const { return choose().port.value_or(RdmaPort{.pkey_index = 999}); }

  VerbsSettings settings;
  std::string address = "192.168.0.5";
  std::vector<std::uint32_t> cpus{0};

 private:
  ScratchFolder folder_;
};

Result<JobSettings> settings_with(const char* key, const char* text) {
  const SettingValue value{.key = key, .text = text, .origin = "--set"};
  return job_settings_from({&value, 1});
}

TEST_CASE("a machine without a device has neither a port nor a problem") {
  const Sysfs sysfs;
  CHECK(sysfs.outcome() == "nothing");
}

TEST_CASE("RoCE takes a version 2 GID: that of the ranks' address, else IPv4, else IPv6 that is not link-local") {
  Sysfs sysfs;
  std::vector<GidEntry> gids{{link_local, version_1}, {link_local}};
  const auto after_adding = [&](const std::string& gid) {
    gids.insert(gids.end(), {{gid, version_1}, {gid}});
    sysfs.add_roce("mlx5_0", gids);
    return sysfs.outcome();
  };
  CHECK(after_adding(unused) == "mlx5_0:1 1");
  CHECK(after_adding(ipv6) == "mlx5_0:1 5");
  CHECK(after_adding(ipv4_10_0_0_5) == "mlx5_0:1 7");
  CHECK(after_adding(ipv4_10_1_0_5) == "mlx5_0:1 7");
  sysfs.address = "10.1.0.5";
  CHECK(sysfs.outcome() == "mlx5_0:1 9");
  sysfs.address = "fd00::5";
  CHECK(sysfs.outcome() == "mlx5_0:1 5");
}

TEST_CASE("InfiniBand wins over RoCE, and then the faster port, if it is active") {
  const Sysfs sysfs;
  sysfs.put(sysfs.add_roce("mlx5_0", {{ipv4_10_0_0_5}}) + "rate", "400 Gb/sec (4X NDR)");
  sysfs.put(sysfs.add_infiniband("mlx5_1", 1) + "rate", "56 Gb/sec (4X FDR)");
  const std::string faster = sysfs.add_infiniband("mlx5_1", 2);
  CHECK(sysfs.outcome() == "mlx5_1:2 0");
  sysfs.put(faster + "state", "2: INIT");
  CHECK(sysfs.outcome() == "mlx5_1:1 0");
}

TEST_CASE("of equal devices a rank takes the one nearest to its cores, also where none is local") {
  Sysfs sysfs;
  sysfs.put("devices/system/node/online", "0-1,4-5");
  const std::vector<std::string> distances{"10 12 32 32", "12 10 32 32", "32 32 10 12", "32 32 12 10"};
  const std::vector<int> nodes{0, 1, 4, 5};
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    const std::string folder = fmt::format("devices/system/node/node{}/", nodes[place]);
    sysfs.put(folder + "distance", distances[place]);
    sysfs.put(folder + "cpulist", fmt::format("{}-{},{}", 2 * place, 2 * place + 1, 8 + place));
  }
  sysfs.add_infiniband("mlx5_0");
  sysfs.add_infiniband("mlx5_1");
  sysfs.put("class/infiniband/mlx5_0/device/numa_node", "1");
  sysfs.put("class/infiniband/mlx5_1/device/numa_node", "4");
  const auto chosen_on = [&](std::vector<std::uint32_t> cpus) {
    sysfs.cpus = std::move(cpus);
    return sysfs.outcome();
  };
  CHECK(chosen_on({0, 8}) == "mlx5_0:1 0");
  CHECK(chosen_on({3}) == "mlx5_0:1 0");
  CHECK(chosen_on({5}) == "mlx5_1:1 0");
  CHECK(chosen_on({11}) == "mlx5_1:1 0");
  CHECK(chosen_on({2, 4, 5}) == "mlx5_1:1 0");
}

TEST_CASE("of equal RoCE devices the one on the ranks' network wins") {
  Sysfs sysfs;
  sysfs.add_roce("mlx5_0", {{ipv4_10_0_0_5}});
  sysfs.add_roce("mlx5_1", {{ipv4_10_1_0_5}});
  CHECK(sysfs.outcome() == "mlx5_0:1 0");
  sysfs.address = "10.1.0.5";
  CHECK(sysfs.outcome() == "mlx5_1:1 0");
}

TEST_CASE("a rank uses up to four ports of the best one's kind, rate and distance") {
  Sysfs sysfs;
  sysfs.put("devices/system/node/online", "0-1");
  sysfs.put("devices/system/node/node0/cpulist", "0");
  sysfs.put("devices/system/node/node1/distance", "32 10");
  sysfs.add_infiniband("far");
  sysfs.put("class/infiniband/far/device/numa_node", "1");
  sysfs.put(sysfs.add_infiniband("slow") + "rate", "56 Gb/sec (4X FDR)");
  sysfs.add_roce("roce", {{ipv4_10_0_0_5}});
  sysfs.add_infiniband("mlx5_0", 1);
  CHECK(sysfs.ports() == "mlx5_0:1");
  sysfs.add_infiniband("mlx5_0", 2);
  sysfs.add_infiniband("mlx5_1");
  CHECK(sysfs.ports() == "mlx5_0:1 mlx5_0:2 mlx5_1:1");
  sysfs.add_infiniband("mlx5_2");
  sysfs.add_infiniband("mlx5_3");
  CHECK(sysfs.ports() == "mlx5_0:1 mlx5_0:2 mlx5_1:1 mlx5_2:1");
  sysfs.settings.devices = {"mlx5_3", "mlx5_1"};
  CHECK(sysfs.ports() == "mlx5_1:1 mlx5_3:1");
}

TEST_CASE("a RoCE port whose interface has been given no address is no equal of those that have one") {
  Sysfs sysfs;
  sysfs.add_roce("mlx5_0", {{link_local}});
  sysfs.add_roce("mlx5_1", {{link_local}, {ipv4_10_0_0_5}});
  sysfs.add_roce("mlx5_2", {{link_local}, {ipv4_10_1_0_5}});
  sysfs.address = "10.1.0.5";
  CHECK(sysfs.ports() == "mlx5_2:1 mlx5_1:1");
}

TEST_CASE("the partition is the first of which the port is a full member, or the one that the setting names") {
  Sysfs sysfs;
  const std::string port = sysfs.add_infiniband("mlx5_0");
  const auto index_among = [&](const std::vector<std::string>& keys) {
    for (std::size_t index = 0; index < keys.size(); ++index)
      sysfs.put(fmt::format("{}pkeys/{}", port, index), keys[index]);
    return sysfs.port().pkey_index;
  };
  CHECK(index_among({}) == 0);
  CHECK(index_among({"0xffff", "0x8001"}) == 0);
  CHECK(index_among({"0x0000", "0x7fff", "0x0002"}) == 1);
  CHECK(index_among({"0x7fff", "0x8000", "0x0002", "0x8001", "0x8002", "0x0003"}) == 3);
  sysfs.settings.pkey = 2;
  CHECK(sysfs.port().pkey_index == 4);
  sysfs.settings.pkey = 0x8003;
  CHECK(sysfs.port().pkey_index == 5);
  sysfs.settings.pkey = 0x8004;
  CHECK(sysfs.outcome() == "mlx5_0:1 is no member of the partition 0x8004");
}

TEST_CASE("the traffic class is the setting's, the driver's or the connection manager's, and gives RoCE its priority") {
  Sysfs sysfs;
  sysfs.add_roce("mlx5_0", {{ipv4_10_0_0_5}});
  const auto service = [&] { return std::pair<int, int>{sysfs.port().traffic_class, sysfs.port().service_level}; };
  CHECK(service() == std::pair{0, 0});
  sysfs.put("kernel/config/rdma_cm/mlx5_0/ports/1/default_roce_tos", "160");
  sysfs.put("class/infiniband/mlx5_0/tc/1/traffic_class", "");
  CHECK(service() == std::pair{160, 5});
  sysfs.put("class/infiniband/mlx5_0/tc/1/traffic_class", "Global tclass=106");
  CHECK(service() == std::pair{106, 3});
  sysfs.settings.traffic_class = 0;
  CHECK(service() == std::pair{0, 0});
  sysfs.settings.service_level = 7;
  CHECK(service() == std::pair{0, 7});
  sysfs.settings.service_level = 8;
  CHECK(sysfs.outcome() == "mlx5_0:1 is RoCE, which has no service level 8");
}

TEST_CASE("on InfiniBand only the setting gives a service level") {
  Sysfs sysfs;
  sysfs.add_infiniband("mlx5_0");
  sysfs.settings.traffic_class = 106;
  CHECK(sysfs.port().service_level == 0);
  sysfs.settings.service_level = 15;
  CHECK(sysfs.port().service_level == 15);
}

TEST_CASE("settings override device, port and GID, and are named when they fit nothing") {
  Sysfs sysfs;
  sysfs.add_infiniband("mlx5_0", 1);
  sysfs.add_infiniband("mlx5_0", 2);
  sysfs.add_roce("mlx5_1", {{link_local, version_1}, {ipv4_10_0_0_5}});
  sysfs.settings.devices = {"mlx5_0:2"};
  CHECK(sysfs.outcome() == "mlx5_0:2 0");
  sysfs.settings.devices = {"absent", "mlx5_1"};
  CHECK(sysfs.outcome() == "mlx5_1:1 1");
  sysfs.settings.gid_index = 0;
  CHECK(sysfs.outcome() == "mlx5_1:1 0");
  sysfs.settings = {.devices = {"mlx5_0:1"}, .gid_index = 1};
  CHECK(sysfs.outcome() == "mlx5_0:1 has no GID at index 1");
  sysfs.settings = {.devices = {"mlx5"}};
  CHECK(sysfs.outcome() == "verbs_devices names no port of mlx5_0, mlx5_1");
}

TEST_CASE("a device that cannot be used is a problem that says why") {
  const Sysfs sysfs;
  const std::string port = sysfs.add_roce("dev0", {{link_local, version_1}});
  CHECK(sysfs.outcome() == "dev0:1 has no RoCE v2 address");
  sysfs.put(port + "link_layer", "Unknown");
  CHECK(sysfs.outcome() == "dev0:1 is neither InfiniBand nor RoCE");
  sysfs.put(port + "state", "1: DOWN");
  CHECK(sysfs.outcome() == "no port is active among dev0:1");
}

TEST_CASE("the settings of verbs take what people write, and refuse the rest") {
  CHECK(settings_with("verbs_devices", "mlx5_0:01, mlx5_1")->verbs.devices ==
        std::vector<std::string>{"mlx5_0:1", "mlx5_1"});
  CHECK(settings_with("verbs_devices", "Auto")->verbs.devices.empty());
  CHECK(settings_with("verbs_gid_index", "0")->verbs.gid_index == 0);
  CHECK(settings_with("verbs_mtu", "2K")->verbs.mtu_bytes == 2048);
  for (const char* text : {"mlx5_0:", ":1", "mlx5_0:0", "../x"}) CHECK(!settings_with("verbs_devices", text));
  for (const char* text : {"-1", "256", "one"}) CHECK(!settings_with("verbs_gid_index", text));
  for (const char* text : {"0", "128", "1500", "9000"}) CHECK(!settings_with("verbs_mtu", text));
}

TEST_CASE("so do those of partition, service level and traffic class") {
  CHECK(settings_with("verbs_pkey", "0x8001")->verbs.pkey == 0x8001);
  CHECK(settings_with("verbs_pkey", "0XFFFF")->verbs.pkey == 0xffff);
  CHECK(settings_with("verbs_pkey", "10")->verbs.pkey == 10);
  CHECK(settings_with("verbs_pkey", "Auto")->verbs.pkey == -1);
  CHECK(settings_with("verbs_service_level", "15")->verbs.service_level == 15);
  CHECK(settings_with("verbs_service_level", "auto")->verbs.service_level == -1);
  CHECK(settings_with("verbs_traffic_class", "0")->verbs.traffic_class == 0);
  CHECK(settings_with("verbs_traffic_class", "255")->verbs.traffic_class == 255);
  for (const char* text : {"0", "0x8000", "0x", "0x10001", "-1", "ffff", "0x1g"})
    CHECK(!settings_with("verbs_pkey", text));
  for (const char* text : {"-1", "16", "high"}) CHECK(!settings_with("verbs_service_level", text));
  for (const char* text : {"-1", "256", "af31"}) CHECK(!settings_with("verbs_traffic_class", text));
}

}  // namespace
}  // namespace mpid

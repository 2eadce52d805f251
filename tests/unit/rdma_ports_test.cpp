// The choice of a port and a GID, in a sysfs that is laid out like the kernel's.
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

}  // namespace
}  // namespace mpid

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>

#include "mpid/containment/remove_tree.hpp"
#include "mpid/placement/cuda_devices.hpp"
#include "mpid/placement/gpus.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace mpid {
namespace {

std::string address_of(int number) { return fmt::format("0000:a{}:00.0", number); }

// GPU n is at CPU n.
std::vector<Gpu> on_bus(int count) {
  std::vector<Gpu> gpus;
  for (int number = 0; number < count; ++number)
    gpus.push_back({.address = address_of(number), .cpus = {static_cast<std::uint32_t>(number)}});
  return gpus;
}

// Such as "GPU-a@0 GPU-b@?", with each one's CPU. A # marks a number in the order of the bus.
std::string shown(const std::vector<Gpu>& gpus) {
  std::string text;
  for (const Gpu& gpu : gpus) {
    text += fmt::format("{}{}{}@{}", text.empty() ? "" : " ", gpu.is_named_in_bus_order ? "#" : "", gpu.name,
                        gpu.cpus.empty() ? "?" : std::to_string(gpu.cpus[0]));
  }
  return text;
}

// The files of NVIDIA's driver.
class Driver {
 public:
  void add(const std::string& name, const std::string& text = "") const {
    std::filesystem::create_directories(std::filesystem::path{root_.path() + '/' + name}.parent_path());
    ::chmod(root_.write(name, text).c_str(), S_IRWXU);
  }

  void list(int number, const std::string& uuid, int minor, const std::string& excluded = "No") const {
    add(fmt::format("proc/driver/nvidia/gpus/{}/information", address_of(number)),
        fmt::format("Model: \t\t NVIDIA H100\nGPU UUID: \t {}\nDevice Minor: \t {}\nGPU Excluded:\t {}\n", uuid, minor,
                    excluded));
  }

  std::string usable(int count) const { return shown(usable_gpus(on_bus(count), root_.path())); }

 private:
  ScratchFolder root_;
};

TEST_CASE("a process has the GPUs whose files it may open, by their UUIDs if all are known") {
  const Driver driver;
  driver.list(0, "GPU-a", 3);
  driver.list(1, "GPU-b", 2);
  driver.list(2, "GPU-c", 1, "Yes");
  driver.list(3, "GPU-d", 0);
  CHECK(driver.usable(4).empty());
  for (const char* name : {"dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia0", "dev/nvidia1", "dev/nvidia2"})
    driver.add(name);
  CHECK(driver.usable(4) == "GPU-b@1 GPU-d@3");
  CHECK(driver.usable(0) == "GPU-b@? GPU-d@?");
  driver.list(3, "GPU-" + std::string(8, '?'), 0);
  CHECK(driver.usable(4) == "#0@1 #1@3");
}

TEST_CASE("without the driver's list, the files tell how many GPUs there are") {
  const Driver driver;
  CHECK(driver.usable(2).empty());
  driver.add("usr/bin/nvidia-modprobe");
  CHECK(driver.usable(2) == "#0@0 #1@1");
  driver.add("dev/nvidiactl");
  driver.add("dev/nvidia5");
  CHECK(driver.usable(2) == "#0@?");
  CHECK(driver.usable(1) == "#0@0");
}

TEST_CASE("a list of visible GPUs is read as CUDA reads it") {
  std::vector<Gpu> gpus = on_bus(2);
  gpus[0].name = "GPU-aaaa";
  gpus[1].name = "GPU-bbbb";
  const auto read = [&](const char* list, ListAuthor author = ListAuthor::user) {
    return shown(must(gpus_in_list(gpus, list, author)));
  };
  CHECK(read("GPU-bb,0") == "GPU-bb@1 0@0");
  CHECK(read("1,2,0") == "1@1");
  CHECK(read("GPU-c,0").empty());
  CHECK(read("NoDevFiles", ListAuthor::slurm).empty());
  CHECK(read("1,2", ListAuthor::slurm) == "#1@1 #2@?");
  gpus = numbered(gpus);
  CHECK(read("GPU-c,MIG-d") == "GPU-c@? MIG-d@?");
}

TEST_CASE("wherever ranks run, each gets different GPUs, and none is shared while another is idle") {
  const int seed = GENERATE(range(0, 500));
  std::mt19937 random{static_cast<std::uint32_t>(seed)};
  const auto below = [&](std::size_t limit) { return static_cast<std::uint32_t>(random() % limit); };
  const std::vector<Gpu> gpus = numbered(on_bus(static_cast<int>(1 + below(8))));
  const GpuRequest request{.ranks = 1 + below(12), .per_rank = 1 + below(gpus.size())};
  std::vector<CpuList> cpus_of_rank(request.ranks);
  for (CpuList& cpus : cpus_of_rank) cpus = {below(8)};
  GpuLedger ledger{gpus};
  for (const Gpu& gpu : gpus) ledger.add_ranks(gpu.address, below(3));

  const protocol::GpuGrant grant = ledger.choose(request, cpus_of_rank);
  std::set<std::string> of_job;
  for (std::uint32_t rank = 0; rank < request.ranks; ++rank) {
    std::set<std::string> of_rank;
    for (const protocol::GpuGrant::Gpu& gpu : gpus_of_rank(grant, rank)) of_rank.insert(gpu.name());
    REQUIRE(of_rank.size() == request.per_rank);
    of_job.merge(of_rank);
  }
  CHECK(of_job.size() == std::min(std::size_t{request.ranks} * request.per_rank, gpus.size()));
}

}  // namespace
}  // namespace mpid

#include "mpid/daemon/doctor/self_checks.hpp"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/daemon/setup.hpp"

namespace mpid {
namespace {

constexpr rlim_t least_descriptors = 4096;
constexpr rlim_t least_locked_bytes = rlim_t{1} << 30;
constexpr std::uint64_t least_free_bytes = std::uint64_t{64} << 20;
constexpr std::uint64_t least_free_files = 1000;

struct Checks {
  const NodeSettings& settings;
  std::vector<protocol::Finding> findings;

  void report(const char* check, const std::string& problem, const std::string& cure) {
    findings.push_back(finding(settings.name, check, problem, cure));
  }

  void files(const std::string& configuration_path) {
    if (const Result<Setup> setup = Setup::load(configuration_path); !setup) {
      report("settings", "mpid could not start again: " + setup.error().message(),
             "correct the file, and check it with 'mpid --check-config'");
    }
  }

  void descriptors() {
    if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max < least_descriptors) {
      report("limits", fmt::format("mpid and its jobs may open only {} files each", limit.rlim_max),
             fmt::format("raise LimitNOFILE= of mpid.service to {} or more, and restart it", least_descriptors));
    }
  }

  void space(const char* key, const std::string& path) {
    struct statvfs disk{};
    const std::string cure = fmt::format("make room there, or set {} to a folder on another disk", key);
    if (::statvfs(path.c_str(), &disk) < 0 || ::access(path.c_str(), W_OK) < 0) {
      report("space", errno_error("{} {}", key, path).message(), "repair it, and restart mpid");
    } else if (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < least_free_bytes) {
      report("space", fmt::format("{} {} has {} free", key, path, format_rounded_size(disk.f_bavail * disk.f_frsize)),
             cure);
    } else if (disk.f_files > 0 && disk.f_favail < least_free_files) {
      report("space", fmt::format("{} {} has room for {} more files", key, path, disk.f_favail), cure);
    }
  }

  static bool has_active_port(const std::string& device) {
    const std::string folder = "/sys/class/infiniband/" + device + "/ports/";
    const Result<std::vector<std::string>> ports = list_folder(folder);
    return ports && std::any_of(ports->begin(), ports->end(), [&](const std::string& port) {
             const Result<std::string> state = read_file(folder + port + "/state", 4096);
             return state && trimmed(*state).ends_with("ACTIVE");
           });
  }

  void rdma() {
    const Result<std::vector<std::string>> devices = list_folder("/sys/class/infiniband");
    if (!devices || devices->empty()) return;
    if (std::none_of(devices->begin(), devices->end(), has_active_port)) {
      report("rdma", fmt::format("no port of {} is active", join(*devices, ", ")),
             "check the cable and the subnet manager; 'rdma link' shows the ports");
    }
    if (rlimit limit{}; ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_max < least_locked_bytes) {
      report("rdma", fmt::format("ranks may lock only {} of memory", format_rounded_size(limit.rlim_max)),
             "set LimitMEMLOCK=infinity for mpid.service, and restart it");
    }
  }
};

}  // namespace

protocol::Finding finding(const std::string& node, const char* check, const std::string& problem,
                          const std::string& cure) {
  protocol::Finding found;
  found.set_node(node);
  found.set_check(check);
  found.set_problem(problem);
  found.set_cure(cure);
  return found;
}

std::vector<protocol::Finding> check_machine(const NodeSettings& settings, const std::string& configuration_path) {
  Checks checks{settings};
  checks.files(configuration_path);
  checks.descriptors();
  checks.space("session_root", settings.session_root);
  checks.space("state_dir", settings.state_dir);
  checks.rdma();
  return std::move(checks.findings);
}

}  // namespace mpid

#include "mpid/daemon/doctor/self_checks.hpp"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "mpid/base/ofi_providers.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/rdma_ports.hpp"
#include "mpid/config/cross_check.hpp"
#include "mpid/daemon/setup.hpp"

namespace mpid {
namespace {

constexpr rlim_t least_descriptors = 4096;
constexpr rlim_t ample_locked_bytes = rlim_t{1} << 30;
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
    } else if (const Result<void> checked = cross_check(setup->configuration); !checked) {
      report("settings", checked.error().message(), "correct the file, and check it with 'mpid --check-config'");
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

  // Returns whether ranks would use libfabric. Root loads no provider, so the rest is left to the job of the doctor.
  bool libfabric(const JobSettings& job) {
    const auto is_usable = [&](TransportKind kind) {
      if (kind == TransportKind::verbs) return choose_rdma_port(job.verbs, {}, {}).port.has_value();
      return kind == TransportKind::ofi ? !wanted_ofi_providers(job.ofi_provider).empty() : kind == TransportKind::tcp;
    };
    const auto network = std::ranges::find_if(job.transports, is_usable);
    if (network == job.transports.end() || *network != TransportKind::ofi || settings.slots == 0U) return false;
    const bool has_device = !wanted_ofi_providers({}).empty();
    if (rlimit limit{}; has_device && ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_max < ample_locked_bytes) {
      const RdmaProblem problem = too_little_locked_memory(limit.rlim_max);
      report("rdma", problem.what + ", which may be too little for libfabric", problem.cure);
    }
    return true;
  }

  // Returns whether ranks would try to use a port. What only opening it can show is left to the job of `mpictl doctor`.
  bool rdma(const JobSettings& job) {
    const auto is_network = [](TransportKind kind) {
      return kind == TransportKind::verbs || kind == TransportKind::tcp;
    };
    const auto network = std::find_if(job.transports.begin(), job.transports.end(), is_network);
    if (network == job.transports.end() || *network != TransportKind::verbs || settings.slots == 0U) return false;
    const RdmaChoice choice = choose_rdma_port(job.verbs, {}, {});
    if (choice.problem) report("rdma", choice.problem->what, choice.problem->cure);
    rlimit limit{.rlim_max = RLIM_INFINITY};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    const bool may_start = limit.rlim_max >= least_rdma_locked_bytes;
    if ((choice.port || choice.problem) && limit.rlim_max < ample_locked_bytes) {
      const RdmaProblem problem = too_little_locked_memory(limit.rlim_max);
      report("rdma",
             problem.what +
                 (may_start ? ", so long messages and windows may go without zero-copy RDMA" : ", too little for RDMA"),
             problem.cure);
    }
    return choice.port && may_start;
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

MachineReport check_machine(const Settings& all, const std::string& configuration_path) {
  const NodeSettings& settings = all.node;
  Checks checks{settings};
  checks.files(configuration_path);
  checks.descriptors();
  checks.space("session_root", settings.session_root);
  checks.space("state_dir", settings.state_dir);
  const bool uses_rdma = checks.libfabric(all.job) || checks.rdma(all.job);
  return {std::move(checks.findings), uses_rdma};
}

}  // namespace mpid

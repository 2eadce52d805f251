// Launchers tell each other which cores they have bound by locking bytes of /dev/full: everyone may open it, nothing
// else locks it, and a lock leaves nothing behind however its holder ends. A core has one byte for each job on it,
// and so has a GPU.
#include "mpid/placement/alone.hpp"

#include <fcntl.h>

#include <functional>
#include <map>
#include <set>
#include <utility>

namespace mpid {
namespace {

constexpr off_t claims_per_core = 8;

flock bytes_at(off_t start, off_t length, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
}

off_t first_byte(const Core& core) { return core.cpus.front() * claims_per_core; }

// Behind the bytes of cores, and before those of Slurm's tasks. The numbers of CUDA differ from job to job.
off_t first_byte(const std::string& node, std::string_view gpu) {
  constexpr off_t start = off_t{1} << 20;
  constexpr std::size_t places = std::size_t{1} << 24;
  return start + (static_cast<off_t>(std::hash<std::string>{}(node + std::string{gpu}) % places) * claims_per_core);
}

off_t claims_at(off_t first, const Fd& claims) {
  for (off_t count = 0; count < claims_per_core; ++count) {
    flock probe = bytes_at(first + count, 1, F_WRLCK);
    if (::fcntl(claims.get(), F_OFD_GETLK, &probe) < 0 || probe.l_type == F_UNLCK) return count;
  }
  return claims_per_core;
}

// Returns false if another launcher has added its claim to the `count` first.
bool add_claim(off_t first, off_t count, const Fd& claims) {
  const flock claim = bytes_at(first + count, 1, F_WRLCK);
  return count == claims_per_core || ::fcntl(claims.get(), F_OFD_SETLK, &claim) == 0 || errno != EAGAIN;
}

Fd open_claims() { return Fd{::open("/dev/full", O_WRONLY | O_CLOEXEC)}; }

// Returns false if another launcher took one of the chosen cores first.
bool choose_and_claim(const std::vector<Core>& cores, const CoreRequest& request, DaemonlessGrant& choice) {
  const flock release = bytes_at(0, 0, F_UNLCK);
  ::fcntl(choice.claim.get(), F_OFD_SETLK, &release);

  CoreLedger ledger{cores};
  std::vector<off_t> counts;
  for (std::uint32_t core = 0; core < cores.size(); ++core) {
    counts.push_back(claims_at(first_byte(cores[core]), choice.claim));
    for (off_t job = 0; job < counts.back(); ++job) ledger.add({.cores = {core}, .slots = 1});
  }
  choice.grant = ledger.choose(request);
  return std::all_of(choice.grant.share.cores.begin(), choice.grant.share.cores.end(), [&](std::uint32_t core) {
    return add_claim(first_byte(cores[core]), counts[core], choice.claim);
  });
}

}  // namespace

Result<DaemonlessGrant> choose_cores_alone(CoreRequest request, const std::string& node) {
  const bool is_plain = request.pinning.ByteSizeLong() == 0;
  const bool more_than_cpus = request.slots() > allowed_cpus().size();
  const bool unstated = request.binding == Binding::automatic && request.cores_per_rank == 0;
  if (is_plain && (unstated || request.binding == Binding::none) && (more_than_cpus || request.slots() == 1)) {
    return DaemonlessGrant{.grant = {.crowded = more_than_cpus}};
  }
  const Result<std::vector<Core>> cores = discover_cores(is_plain ? Caches::skipped : Caches::found);
  if (!cores) return cores.error();
  if (const Result<void> found = CoreLedger{*cores}.find_named_cpus(request, node); !found) return found.error();

  DaemonlessGrant choice{.claim = open_claims()};
  for (std::size_t attempt = 0; attempt <= cores->size(); ++attempt) {
    if (choose_and_claim(*cores, request, choice)) break;
  }
  return choice;
}

protocol::GpuGrant choose_gpus_alone(std::span<const Gpu> gpus, const GpuRequest& request, const std::string& node,
                                     DaemonlessGrant& cores) {
  if (!cores.claim) cores.claim = open_claims();
  const std::vector<CpuList>& bound = cores.grant.cpus_of_rank;
  const std::vector<CpuList> cpus_of_rank = bound.empty() ? std::vector<CpuList>{allowed_cpus()} : bound;
  for (std::size_t attempt = 0;; ++attempt) {
    GpuLedger ledger{gpus};
    std::map<std::string_view, off_t> counts;
    for (const Gpu& gpu : gpus) {
      const off_t first = first_byte(node, gpu_identity(gpu));
      const flock release = bytes_at(first, claims_per_core, F_UNLCK);
      ::fcntl(cores.claim.get(), F_OFD_SETLK, &release);
      const off_t count = counts[gpu_identity(gpu)] = claims_at(first, cores.claim);
      ledger.add_ranks(gpu_identity(gpu), static_cast<std::uint32_t>(count));
    }
    protocol::GpuGrant grant = ledger.choose(request, cpus_of_rank);
    const auto claim = [&](std::uint32_t index) {
      const std::string_view gpu = gpu_identity(grant.gpus(static_cast<int>(index)));
      return add_claim(first_byte(node, gpu), counts[gpu], cores.claim);
    };
    const std::set<std::uint32_t> chosen{grant.of_ranks().begin(), grant.of_ranks().end()};
    if (std::ranges::all_of(chosen, claim) || attempt == gpus.size()) return grant;
  }
}

}  // namespace mpid

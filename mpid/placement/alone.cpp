// Launchers tell each other which cores they have bound by locking bytes of /dev/full: everyone may open it, nothing
// else locks it, and a lock leaves nothing behind however its holder ends. A core has one byte for each job on it.
#include "mpid/placement/alone.hpp"

#include <fcntl.h>

#include <utility>

namespace mpid {
namespace {

constexpr off_t claims_per_core = 8;

flock bytes_at(off_t start, off_t length, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
}

off_t first_byte(const Core& core) { return core.cpus.front() * claims_per_core; }

off_t claims_on(const Core& core, const Fd& claims) {
  for (off_t count = 0; count < claims_per_core; ++count) {
    flock probe = bytes_at(first_byte(core) + count, 1, F_WRLCK);
    if (::fcntl(claims.get(), F_OFD_GETLK, &probe) < 0 || probe.l_type == F_UNLCK) return count;
  }
  return claims_per_core;
}

// Returns false if another launcher took one of the chosen cores first.
bool choose_and_claim(const std::vector<Core>& cores, const CoreRequest& request, DaemonlessGrant& choice) {
  const flock release = bytes_at(0, 0, F_UNLCK);
  ::fcntl(choice.claim.get(), F_OFD_SETLK, &release);

  CoreLedger ledger{cores};
  std::vector<off_t> counts;
  for (std::uint32_t core = 0; core < cores.size(); ++core) {
    counts.push_back(claims_on(cores[core], choice.claim));
    for (off_t job = 0; job < counts.back(); ++job) ledger.add({.cores = {core}, .slots = 1});
  }
  choice.grant = ledger.choose(request);
  return std::all_of(choice.grant.share.cores.begin(), choice.grant.share.cores.end(), [&](std::uint32_t core) {
    const flock claim = bytes_at(first_byte(cores[core]) + counts[core], 1, F_WRLCK);
    return counts[core] == claims_per_core || ::fcntl(choice.claim.get(), F_OFD_SETLK, &claim) == 0 || errno != EAGAIN;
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

  DaemonlessGrant choice{.claim = Fd{::open("/dev/full", O_WRONLY | O_CLOEXEC)}};
  for (std::size_t attempt = 0; attempt <= cores->size(); ++attempt) {
    if (choose_and_claim(*cores, request, choice)) break;
  }
  return choice;
}

}  // namespace mpid

// The GPUs that come with a job's cores. The leases are the only account of them.
#include "mpid/daemon/jobs/core_queue.hpp"

namespace mpid {

GpuLedger CoreQueue::gpu_ledger() const {
  GpuLedger ledger{gpus_};
  if (gpus_.empty()) return ledger;
  for (const Lease& lease : leases()) {
    if (lease->gpus) ledger.add(*lease->gpus, gpu_request_of(*lease).dedicated);
  }
  return ledger;
}

// A job inside one that has GPUs here must not wait for those, so it has none of its own.
GpuRequest CoreQueue::gpu_request_of(const CoreLease& lease) const {
  GpuRequest request{.ranks = lease.request.ranks, .per_rank = lease.gpus_per_rank};
  if (request.per_rank == 0) return request;
  request.dedicated = lease.wants_own_gpus;
  const CoreLease* inner = &lease;
  for (std::size_t depth = 0; depth < leases_.size() && !inner->outer_job.empty(); ++depth) {
    const Lease outer = find(inner->outer_job);
    if (!outer || outer->user != lease.user) break;
    if (outer->gpus_per_rank > 0 && outer->gpus) {
      request.dedicated = false;
      request.lent = outer->wants_own_gpus ? &*outer->gpus : nullptr;
    }
    inner = outer.get();
  }
  return request;
}

Result<void> CoreQueue::check_gpus(const GpuRequest& request) const {
  if (request.per_rank > gpus_.size()) return too_few_gpus(request.per_rank, fmt::format("it offers {}", gpus_.size()));
  if (request.lent == nullptr || GpuLedger{gpus_}.has_room(request)) return {};
  return too_few_gpus(request.per_rank, fmt::format("the outer job has {} there", request.lent->gpus_size()));
}

bool CoreQueue::has_gpus_for(const CoreLease& lease) const {
  return lease.gpus_per_rank == 0 || gpu_ledger().has_room(gpu_request_of(lease));
}

// A job that asks for none is only told which ones are not dedicated.
void CoreQueue::grant_gpus(CoreLease& lease) const {
  const GpuLedger ledger = gpu_ledger();
  if (lease.gpus_per_rank > 0 || ledger.has_dedicated())
    lease.gpus = ledger.choose(gpu_request_of(lease), lease.grant.cpus_of_rank);
}

protocol::GpuGrant CoreQueue::shared_gpus(std::uint32_t per_rank) const {
  return gpu_ledger().choose({.per_rank = per_rank}, {});
}

}  // namespace mpid

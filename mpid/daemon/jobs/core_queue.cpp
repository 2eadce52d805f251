#include "mpid/daemon/jobs/core_queue.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "mpid/daemon/mesh/calls.hpp"

namespace mpid {

CoreQueue::CoreQueue(std::vector<Core> cores, std::vector<Gpu> gpus, Callback on_change)
    : ledger_(std::move(cores)), gpus_(std::move(gpus)), on_change_(std::move(on_change)) {}

void CoreQueue::configure(const NodeSettings& settings) {
  node_ = settings.name;
  stated_slots_ = settings.slots;
  slots_ = stated_slots_.value_or(ledger_.core_count());
  oversubscribe_ = settings.oversubscribe;
  max_user_slots_ = settings.max_user_slots;
  serve();
}

void CoreQueue::keep_to(const CpuList& cpus) {
  ledger_.keep_to(cpus);
  shape_ = ledger_.shape();
  slots_ = stated_slots_.value_or(ledger_.core_count());
  serve();
  on_change_();
}

Result<Lease> CoreQueue::take(const protocol::Part& part) {
  const Lease known = find(part.job().id(), part.attempt());
  Result<Lease> lease = known ? known : reserve(part, {});
  if (lease && !(*lease)->granted) {
    return Error{fmt::format("its {} have just been dedicated to other jobs; submit again to wait for them",
                             has_gpus_for(**lease) ? "cores" : "GPUs"),
                 lost_race};
  }
  return lease;
}

Result<Lease> CoreQueue::reserve(const protocol::Part& part, Callback on_granted) {
  if (Lease known = find(part.job().id(), part.attempt()); known && known->granted) return known;
  if (slots_ == 0) return Error{"it runs no ranks, because its setting is slots = 0"};
  Lease lease = enlist(part);
  if (const Result<void> found = ledger_.find_named_cpus(lease->request, node_); !found) return found.error();
  if (const Result<void> enough = check_gpus(gpu_request_of(*lease)); !enough) return enough.error();
  const std::uint32_t open = ledger_.cores_open_to(lease->request);
  if (lease->request.dedicated && lease->request.slots() > std::min(slots_, open) && !lender_for(*lease)) {
    return make_error("the job needs {} cores of its own there{}, and {} {}", lease->request.slots(),
                      oversubscribe_ ? "" : " (oversubscribe = false)",
                      open < std::min(slots_, ledger_.core_count()) ? "its CPU set has" : "the node has",
                      std::min(slots_, open));
  }
  if (max_user_slots_ != 0 && lease->request.slots() > max_user_slots_ && !lender_for(*lease))
    return make_error("the job needs {} slots there, and max_user_slots is {}", lease->request.slots(),
                      max_user_slots_);
  serve();
  lease->on_granted = std::move(on_granted);
  on_change_();
  return lease;
}

Lease CoreQueue::restore(const protocol::Part& part, const CoreShare& share, bool is_borrowed,
                         const protocol::GpuGrant& gpus) {
  Lease lease = enlist(part);
  lease->request.dedicated = share.dedicated;
  lease->granted = true;
  lease->is_borrowed = is_borrowed;
  lease->wants_own_gpus = share.dedicated || part.job().dedicated();
  if (gpus.per_rank() > 0) lease->gpus = gpus;
  if (is_borrowed) return lease;
  lease->grant.share = share;
  lease->grant.share.slots = lease->request.slots();
  ledger_.add(lease->grant.share);
  return lease;
}

Lease CoreQueue::find(const std::string& job, std::optional<std::uint32_t> attempt) const {
  const auto position = std::find_if(leases_.rbegin(), leases_.rend(), [&](const auto& each) {
    const Lease lease = each.lock();
    return lease->job == job && (!attempt || lease->attempt == *attempt);
  });
  return position == leases_.rend() ? nullptr : position->lock();
}

// A job that no longer fits because the limit was lowered still runs, once its user has no other here.
bool CoreQueue::is_past_user_limit(const CoreLease& lease) const {
  if (max_user_slots_ == 0) return false;
  std::uint64_t held = 0;
  for (const Lease& each : leases()) {
    if (each->user == lease.user && each->granted && !each->is_borrowed) held += each->request.slots();
  }
  return held > 0 && held + lease.request.slots() > max_user_slots_;
}

Result<protocol::RankMap::Node> CoreQueue::preview(const protocol::Part& part) const {
  CoreRequest request = request_of(part);
  if (const Result<void> found = ledger_.find_named_cpus(request, node_); !found) return found.error();
  const GpuRequest gpus{.ranks = part.ranks(), .per_rank = part.job().gpus_per_rank(), .dedicated = request.dedicated};
  if (const Result<void> enough = check_gpus(gpus); !enough) return enough.error();
  protocol::RankMap::Node node = ledger_.preview(request);
  if (gpus.per_rank > 0) *node.mutable_gpus() = gpu_ledger().preview(gpus, node);
  return node;
}

CoreRequest CoreQueue::request_of(const protocol::Part& part) const {
  CoreRequest request{.ranks = part.ranks(),
                      .cores_per_rank = part.cores_per_rank(),
                      .binding = static_cast<Binding>(part.binding()),
                      .dedicated = part.job().dedicated() || !oversubscribe_,
                      .cpus = {part.cpus().begin(), part.cpus().end()},
                      .pinning = part.pinning()};
  if (const Lease outer = find(part.outer_job()); outer && request.cpus.empty()) request.cpus = outer->request.cpus;
  return request;
}

Lease CoreQueue::enlist(const protocol::Part& part) {
  CoreRequest request = request_of(part);
  const auto position = leases_.emplace(leases_.end());
  const auto give_up = [this, position](CoreLease* ended) {
    const std::unique_ptr<CoreLease> owner{ended};
    leases_.erase(position);
    if (!ended->is_borrowed) ledger_.remove(ended->grant.share);
    if (ended->lender && ended->lender->lent) ended->lender->lent->remove(ended->grant.share);
    serve();
    on_change_();
  };
  Lease lease{new CoreLease{part.job().id(), part.job().submit_node(), part.job().uid(), part.outer_job(),
                            part.attempt(), std::move(request)},
              give_up};
  *position = lease;
  lease->is_wide = part.tree_width() != 0;
  lease->gpus_per_rank = part.job().gpus_per_rank();
  lease->wants_own_gpus = lease->request.dedicated;
  return lease;
}

// A queued dedicated job that no longer fits because `slots` was lowered still runs, once the node is empty.
bool CoreQueue::has_room(const CoreRequest& request) const {
  const std::uint64_t used = ledger_.used_slots();
  return ledger_.has_room(request) && (!request.dedicated || used == 0 || used + request.slots() <= slots_);
}

// The nearest enclosing job whose cores are not borrowed.
Lease CoreQueue::lender_for(const CoreLease& lease) const {
  const CoreLease* inner = &lease;
  for (std::size_t depth = 0; depth < leases_.size() && !inner->outer_job.empty(); ++depth) {
    Lease outer = find(inner->outer_job);
    if (!outer || !outer->granted || outer->user != lease.user) break;
    if (!outer->is_borrowed) return outer;
    if (outer->lender) return outer->lender;
    inner = outer.get();
  }
  return nullptr;
}

bool CoreQueue::must_borrow(const CoreLease& lease, const CoreLease& lender) const {
  const CoreRequest& request = lease.request;
  const std::uint64_t lent = lender.lent ? lender.lent->used_slots() : 0;
  if (lender.request.dedicated && lent + request.slots() <= lender.request.slots()) return true;
  if (is_past_user_limit(lease)) return true;
  if (has_room(request)) return false;
  if (!request.dedicated || ledger_.cores_open_to(request) < ledger_.core_count()) return true;
  std::set<Lease> blocked;  // by a job inside them that waits
  for (const std::weak_ptr<CoreLease>& entry : leases_) {
    if (const Lease each = entry.lock(); !each->granted) blocked.insert(lender_for(*each));
  }
  std::uint64_t needed = request.slots();
  for (const Lease& each : blocked) needed += each ? each->request.slots() : 0;
  return needed > std::min(slots_, ledger_.core_count());
}

void CoreQueue::grant(CoreLease& lease, Lease lender) {
  CoreLedger* ledger = &ledger_;
  CoreRequest request = lease.request;
  if (lender) {
    if (!lender->lent || lender->lent->used_slots() == 0) lender->lent = ledger_.inside(lender->grant.share);
    ledger = &*lender->lent;
    request.dedicated = false;
  }
  lease.granted = true;
  lease.is_borrowed = lender != nullptr;
  lease.lender = std::move(lender);
  lease.grant = ledger->choose(request);
  ledger->add(lease.grant.share);
  grant_gpus(lease);
  if (lease.on_granted) std::exchange(lease.on_granted, {})();
}

void CoreQueue::serve() {
  bool is_first = true;  // among those that wait
  for (const std::weak_ptr<CoreLease>& entry : leases_) {
    const Lease lease = entry.lock();
    if (lease->granted) continue;
    const Lease lender = lender_for(*lease);
    if (lender && must_borrow(*lease, *lender) && has_gpus_for(*lease)) {
      grant(*lease, lender);
    } else if (is_past_user_limit(*lease)) {
      continue;
    } else if ((is_first || lender) && has_room(lease->request) && has_gpus_for(*lease)) {
      grant(*lease, nullptr);
    } else {
      is_first = false;
    }
  }
}

CpuList CoreQueue::cpus_open_to(const CoreLease& lease) const {
  if (!lease.is_borrowed) return ledger_.cpus_open_to(lease.request, lease.grant.share);
  return lease.lender ? ledger_.cpus_open_to(lease.request, lease.lender->grant.share) : CpuList{};
}

bool CoreQueue::is_contended() const { return !oversubscribe_ || max_user_slots_ != 0 || has_dedicated(); }

bool CoreQueue::has_dedicated() const {
  return std::any_of(leases_.begin(), leases_.end(), [](const auto& lease) { return lease.lock()->request.dedicated; });
}

std::vector<Lease> CoreQueue::leases() const { return {leases_.begin(), leases_.end()}; }

}  // namespace mpid

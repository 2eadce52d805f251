#include "mpid/daemon/jobs/core_queue.hpp"

#include <algorithm>
#include <utility>

#include "mpid/daemon/mesh/calls.hpp"

namespace mpid {

CoreQueue::CoreQueue(std::vector<Core> cores, Callback on_change)
    : ledger_(std::move(cores)), on_change_(std::move(on_change)) {}

void CoreQueue::configure(const NodeSettings& settings) {
  slots_ = settings.slots.value_or(ledger_.core_count());
  oversubscribe_ = settings.oversubscribe;
  serve();
}

Result<Lease> CoreQueue::take(const protocol::Part& part) {
  Result<Lease> lease = has(part.job().id()) ? find(part.job().id()) : reserve(part, {});
  if (lease && !(*lease)->granted) {
    return Error{"its cores have just been dedicated to other jobs; submit again to wait for them", lost_race};
  }
  return lease;
}

Result<Lease> CoreQueue::reserve(const protocol::Part& part, Callback on_granted) {
  if (Lease known = find(part.job().id()); known && known->granted) return known;
  if (slots_ == 0) return Error{"it runs no ranks, because its setting is slots = 0"};
  Lease lease = enlist(part);
  const std::uint32_t most = std::min(slots_, ledger_.core_count());
  if (lease->request.dedicated && lease->request.slots() > most) {
    return make_error("the job needs {} cores of its own there{}, and the node has {}", lease->request.slots(),
                      oversubscribe_ ? "" : " (oversubscribe = false)", most);
  }
  serve();
  lease->on_granted = std::move(on_granted);
  on_change_();
  return lease;
}

Lease CoreQueue::restore(const protocol::Part& part, const CoreShare& share) {
  Lease lease = enlist(part);
  lease->request.dedicated = share.dedicated;
  lease->granted = true;
  lease->grant.share = share;
  lease->grant.share.slots = lease->request.slots();
  ledger_.add(lease->grant.share);
  return lease;
}

Lease CoreQueue::find(const std::string& job) const {
  const auto place =
      std::find_if(leases_.begin(), leases_.end(), [&](const auto& each) { return each.lock()->job == job; });
  return place == leases_.end() ? nullptr : place->lock();
}

Lease CoreQueue::enlist(const protocol::Part& part) {
  const auto place = leases_.emplace(leases_.end());
  const auto give_up = [this, place](CoreLease* ended) {
    const std::unique_ptr<CoreLease> owner{ended};
    leases_.erase(place);
    ledger_.remove(ended->grant.share);
    serve();
    on_change_();
  };
  const CoreRequest request{.ranks = part.ranks(),
                            .cores_per_rank = part.cores_per_rank(),
                            .binding = static_cast<Binding>(part.binding()),
                            .dedicated = part.job().dedicated() || !oversubscribe_};
  Lease lease{new CoreLease{part.job().id(), part.job().submit_node(), request}, give_up};
  *place = lease;
  return lease;
}

// A dedicated job that a smaller `slots` has overtaken in the queue still gets its turn, alone.
bool CoreQueue::has_room(const CoreRequest& request) const {
  const std::uint64_t used = ledger_.used_slots();
  return ledger_.has_room(request) && (!request.dedicated || used == 0 || used + request.slots() <= slots_);
}

void CoreQueue::serve() {
  for (const std::weak_ptr<CoreLease>& entry : leases_) {
    const Lease lease = entry.lock();
    if (lease->granted) continue;
    if (!has_room(lease->request)) return;
    lease->grant = ledger_.choose(lease->request);
    lease->granted = true;
    ledger_.add(lease->grant.share);
    if (lease->on_granted) std::exchange(lease->on_granted, {})();
  }
}

bool CoreQueue::is_contended() const {
  return !oversubscribe_ ||
         std::any_of(leases_.begin(), leases_.end(), [](const auto& lease) { return lease.lock()->request.dedicated; });
}

std::map<std::string, std::uint64_t> CoreQueue::slots_by_origin() const {
  std::map<std::string, std::uint64_t> slots;
  for (const std::weak_ptr<CoreLease>& entry : leases_) slots[entry.lock()->origin] += entry.lock()->request.slots();
  return slots;
}

}  // namespace mpid

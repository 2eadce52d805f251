#include "mpid/placement/cores.hpp"

#include <utility>

namespace mpid {
namespace {

bool allows(const CoreRequest& request, std::uint32_t cpu) {
  return request.cpus.empty() || std::ranges::binary_search(request.cpus, cpu);
}

bool is_open(const Core& core, const CoreRequest& request) {
  return std::ranges::any_of(core.cpus, [&](std::uint32_t cpu) { return allows(request, cpu); });
}

// By default a job that leaves cores free is not bound, since it may have threads that it has not declared.
Binding binding_for(const CoreRequest& request, std::uint64_t free_cores) {
  if (request.binding != Binding::automatic) return request.binding;
  return request.cores_per_rank > 0 || request.dedicated || request.slots() == free_cores ? Binding::core
                                                                                          : Binding::none;
}

}  // namespace

CoreLedger::CoreLedger(std::vector<Core> cores)
    : all_cores_(std::move(cores)), cores_(all_cores_), uses_(cores_.size()) {}

void CoreLedger::keep_to(const CpuList& cpus) {
  cores_ = all_cores_;
  is_whole_node_ = cpus.empty();
  const CoreRequest bounds{.cpus = cpus};
  for (Core& core : cores_) std::erase_if(core.cpus, [&](std::uint32_t cpu) { return !allows(bounds, cpu); });
}

bool CoreLedger::has_room(const CoreRequest& request) const {
  if (request.ranks == 0) return true;
  const std::uint64_t usable = least_used_first(request).size();
  if (request.dedicated) return request.slots() <= std::min(usable, free_cores());
  return usable > 0 || cores_open_to(request) == 0;
}

CoreGrant CoreLedger::choose(const CoreRequest& request) const {
  if (request.ranks == 0) return {};
  std::vector<std::uint32_t> usable = least_used_first(request);
  if (usable.empty()) return {.crowded = request.slots() > request.cpus.size()};  // none of its CPUs is in the ledger
  const std::uint64_t free = std::min<std::uint64_t>(free_cores(), usable.size());
  CoreGrant grant{.crowded = request.slots() > free,
                  .share = {.slots = request.slots(), .dedicated = request.dedicated}};
  const Binding binding = binding_for(request, free);
  std::vector<std::uint32_t>& taken = grant.share.cores;
  if (binding != Binding::none || request.dedicated) {
    taken = usable;
    taken.resize(std::min<std::uint64_t>(usable.size(), request.slots()));
    std::sort(taken.begin(), taken.end());
  }
  if (request.dedicated) usable = taken;

  if (binding == Binding::none) {
    if (usable.size() < cores_.size() || !is_whole_node_)
      grant.cpus_of_rank.assign(request.ranks, cpus_of(usable, request));
    return grant;
  }
  const std::size_t cores_per_rank = std::clamp<std::size_t>(request.cores_per_rank, 1, taken.size());
  std::size_t next = 0;
  for (std::uint32_t rank = 0; rank < request.ranks; ++rank) {
    std::vector<std::uint32_t> own(cores_per_rank);
    for (std::uint32_t& core : own) core = taken[next++ % taken.size()];
    grant.cpus_of_rank.push_back(cpus_of(binding == Binding::numa ? near(own, usable) : own, request));
  }
  return grant;
}

void CoreLedger::add(const CoreShare& share) {
  used_slots_ += share.slots;
  for (const std::uint32_t core : share.cores) {
    if (core >= uses_.size()) continue;  // granted before a restart that left us fewer cores
    ++uses_[core].jobs;
    if (share.dedicated) uses_[core].dedicated = true;
  }
}

void CoreLedger::remove(const CoreShare& share) {
  used_slots_ -= share.slots;
  for (const std::uint32_t core : share.cores) {
    if (core >= uses_.size()) continue;
    --uses_[core].jobs;
    if (share.dedicated) uses_[core].dedicated = false;
  }
}

std::uint64_t CoreLedger::free_cores() const {
  return core_count() - std::min<std::uint64_t>(used_slots_, core_count());
}

CoreLedger CoreLedger::inside(const CoreShare& share) const {
  std::vector<Core> cores;
  for (const std::uint32_t core : share.dedicated ? share.cores : least_used_first({})) {
    if (core < cores_.size()) cores.push_back(cores_[core]);
  }
  CoreLedger ledger{std::move(cores)};
  ledger.is_whole_node_ = false;
  return ledger;
}

std::uint32_t CoreLedger::cores_open_to(const CoreRequest& request) const {
  return static_cast<std::uint32_t>(
      std::ranges::count_if(cores_, [&](const Core& core) { return is_open(core, request); }));
}

CpuList CoreLedger::cpus_open_to(const CoreRequest& request, const CoreShare& share) const {
  std::vector<std::uint32_t> cores = share.dedicated ? share.cores : least_used_first(request);
  std::erase_if(cores, [&](std::uint32_t core) { return core >= cores_.size(); });
  return cpus_of(cores, request);
}

// Dedicated cores are left out.
std::vector<std::uint32_t> CoreLedger::least_used_first(const CoreRequest& request) const {
  std::vector<std::uint32_t> order;
  for (std::uint32_t core = 0; core < cores_.size(); ++core) {
    if (!uses_[core].dedicated && is_open(cores_[core], request)) order.push_back(core);
  }
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return uses_[a].jobs < uses_[b].jobs; });
  return order;
}

CpuList CoreLedger::cpus_of(const std::vector<std::uint32_t>& cores, const CoreRequest& request) const {
  CpuList cpus;
  for (const std::uint32_t core : cores) cpus.insert(cpus.end(), cores_[core].cpus.begin(), cores_[core].cpus.end());
  std::erase_if(cpus, [&](std::uint32_t cpu) { return !allows(request, cpu); });
  std::sort(cpus.begin(), cpus.end());
  return cpus;
}

// The cores in `among` that share their memory with one of `own`.
std::vector<std::uint32_t> CoreLedger::near(const std::vector<std::uint32_t>& own,
                                            const std::vector<std::uint32_t>& among) const {
  std::vector<std::uint32_t> found = among;
  std::erase_if(found, [&](std::uint32_t other) {
    return std::none_of(own.begin(), own.end(),
                        [&](std::uint32_t core) { return cores_[core].numa_node == cores_[other].numa_node; });
  });
  return found;
}

}  // namespace mpid

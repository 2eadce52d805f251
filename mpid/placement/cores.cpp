#include "mpid/placement/cores.hpp"

#include <iterator>
#include <set>
#include <utility>

#include "mpid/placement/pinning.hpp"

namespace mpid {
namespace {

using protocol::Domain;

bool allows(const CoreRequest& request, std::uint32_t cpu) {
  return request.cpus.empty() || std::ranges::binary_search(request.cpus, cpu);
}

bool is_open(const Core& core, const CoreRequest& request) {
  return std::ranges::any_of(core.cpus, [&](std::uint32_t cpu) { return allows(request, cpu); });
}

CpuList common(const CpuList& a, const CpuList& b) {
  CpuList both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  return both;
}

bool counts_threads(const protocol::Pinning& pinning) {
  return pinning.threads_are_cpus() || pinning.bind_to().level() == Domain::THREAD ||
         pinning.map_by().level() == Domain::THREAD;
}

// By default a job that leaves cores free is not bound, since it may have threads that it has not declared. One that is
// mapped to domains is bound to them, unless it is crowded.
std::optional<protocol::Pinning> pinning_for(const CoreRequest& request, std::uint64_t free_cores, bool crowded) {
  if (request.binding == Binding::none) return std::nullopt;
  protocol::Pinning pinning = request.pinning;
  if (pinning.has_bind_to() || !request.listed.empty()) {
    pinning.mutable_bind_to();
  } else if (request.binding == Binding::numa) {
    pinning.mutable_map_by()->set_level(Domain::CORE);
    pinning.mutable_map_by()->set_objects(request.cores_per_rank);
    pinning.mutable_bind_to()->set_level(Domain::NUMA);
  } else if (request.binding == Binding::automatic && pinning.map_by().level() != Domain::MACHINE) {
    if (crowded) return std::nullopt;
    pinning.mutable_bind_to()->set_level(pinning.map_by().level());
  } else if (pinning.threads_are_cpus() && request.slots() > free_cores && !crowded) {
    pinning.mutable_bind_to()->set_level(Domain::THREAD);
  } else if (request.binding == Binding::core || request.cores_per_rank > 0 || request.dedicated ||
             request.slots() == free_cores) {
    pinning.mutable_bind_to()->set_level(Domain::CORE);
  } else {
    return std::nullopt;
  }
  if (pinning.bind_to().level() == Domain::CORE && pinning.bind_to().objects() == 0)
    pinning.mutable_bind_to()->set_objects(request.cores_per_rank);
  return pinning;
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

Result<void> CoreLedger::find_named_cpus(CoreRequest& request, const std::string& name) const {
  const protocol::Pinning& pinning = request.pinning;
  if (!pinning.has_allowed() && !pinning.has_barred() && pinning.lists().empty()) return {};
  CpuList open;
  for (const Core& core : cores_) std::ranges::copy(core.cpus, std::back_inserter(open));
  std::erase_if(open, [&](std::uint32_t cpu) {
    return !allows(request, cpu) || std::ranges::any_of(pinning.barred().groups(), [&](const auto& group) {
      return std::ranges::count(group.numbers(), cpu) > 0;
    });
  });
  std::ranges::sort(open);
  const auto find = [&](const protocol::NamedCpus& named) -> Result<CpuList> {
    Result<CpuList> cpus = find_cpus(all_cores_, named, pinning.threads_are_cpus());
    return cpus ? common(*cpus, open) : cpus;
  };
  const Result<CpuList> allowed = pinning.has_allowed() ? find(pinning.allowed()) : open;
  if (!allowed) return allowed.error();
  open = *allowed;
  std::set<std::uint32_t> listed;
  for (const protocol::NamedCpus& list : pinning.lists()) {
    if (request.listed.size() == request.ranks) break;
    if (pinning.lists_are_by_rank() && list.node() != name) continue;
    const Result<CpuList> cpus = find(list);
    if (!cpus) return cpus.error();
    if (cpus->empty()) return Error{"a rank is bound to CPUs that the job may not use"};
    listed.insert(cpus->begin(), cpus->end());
    request.listed.push_back(*cpus);
  }
  if (open.empty()) return Error{"the job may use none of the CPUs that it names"};
  request.cpus = listed.empty() ? open : CpuList{listed.begin(), listed.end()};
  return {};
}

bool CoreLedger::has_room(const CoreRequest& request) const {
  if (request.ranks == 0) return true;
  const std::uint64_t usable = least_used_first(request).size();
  if (!request.listed.empty() && usable < cores_open_to(request)) return false;
  if (request.dedicated) return request.slots() <= std::min(usable, free_cores());
  return usable > 0 || cores_open_to(request) == 0;
}

CoreGrant CoreLedger::choose(const CoreRequest& request) const {
  if (request.ranks == 0) return {};
  const std::vector<std::uint32_t> usable = least_used_first(request);
  if (usable.empty()) return {.crowded = request.slots() > request.cpus.size()};  // none of its CPUs is in the ledger
  const std::uint64_t free = std::min<std::uint64_t>(free_cores(), usable.size());
  const std::uint64_t threads = std::uint64_t{request.ranks} * std::max(request.pinning.bind_to().objects(), 1U);
  CoreGrant grant{.crowded = counts_threads(request.pinning) ? threads > free * cores_[usable[0]].cpus.size()
                                                             : request.slots() > free,
                  .share = {.slots = request.slots(), .dedicated = request.dedicated}};
  const std::optional<protocol::Pinning> pinning = pinning_for(request, free, grant.crowded);
  if (pinning) grant.cpus_of_rank = pin(request, *pinning, usable);
  if (pinning || request.dedicated) grant.share.cores = cores_to_count(request, grant.cpus_of_rank, usable);

  const std::vector<std::uint32_t>& open = request.dedicated ? grant.share.cores : usable;
  const CpuList open_cpus = cpus_of(open, request);
  if (!pinning && (open.size() < cores_.size() || !is_whole_node_ || open_cpus.size() < shape()[Domain::THREAD]))
    grant.cpus_of_rank.resize(request.ranks);
  for (CpuList& cpus : grant.cpus_of_rank) {
    cpus = common(cpus, open_cpus);
    if (cpus.empty()) cpus = open_cpus;
  }
  return grant;
}

protocol::RankMap::Node CoreLedger::preview(const CoreRequest& request) const {
  CoreLedger ledger = *this;
  if (!has_room(request)) {
    std::ranges::fill(ledger.uses_, Use{});
    ledger.used_slots_ = 0;
  }
  CoreGrant grant = ledger.choose(request);
  protocol::RankMap::Node node;
  node.set_is_bound(!grant.cpus_of_rank.empty());
  if (!node.is_bound()) grant.cpus_of_rank = {ledger.cpus_open_to(request, grant.share)};
  for (const CpuList& cpus : grant.cpus_of_rank) node.add_cpus_of_rank()->mutable_cpus()->Add(cpus.begin(), cpus.end());
  return node;
}

// Ranks are laid on the least used cores, so that jobs which share a node do not pile up on its first ones. One that is
// bound to more than a core then gets all that its objects have.
std::vector<CpuList> CoreLedger::pin(const CoreRequest& request, const protocol::Pinning& pinning,
                                     const std::vector<std::uint32_t>& usable) const {
  std::vector<CpuList> cpus_of_rank;
  for (std::size_t rank = 0; rank < request.ranks && !request.listed.empty(); ++rank)
    cpus_of_rank.push_back(request.listed[rank % request.listed.size()]);
  if (!cpus_of_rank.empty()) return cpus_of_rank;

  std::vector<Core> chosen(cores_.size());
  for (std::size_t place = 0; place < usable.size(); ++place) {
    const std::uint32_t core = usable[place];
    if (place >= request.slots() && uses_[core].jobs > uses_[usable[0]].jobs) break;
    chosen[core] = {cpus_of({core}, request), cores_[core].within};
  }
  cpus_of_rank = pin_ranks(chosen, pinning, request.ranks);
  const Level level = pinning.bind_to().level();
  if (level >= Domain::CORE) return cpus_of_rank;
  for (CpuList& cpus : cpus_of_rank) {
    std::set<std::uint32_t> objects;
    for (const std::uint32_t core : cores_with(cpus, usable)) objects.insert(cores_[core].within[level]);
    std::vector<std::uint32_t> near = usable;
    std::erase_if(near, [&](std::uint32_t core) { return !objects.contains(cores_[core].within[level]); });
    cpus = cpus_of(near, request);
  }
  return cpus_of_rank;
}

std::vector<std::uint32_t> CoreLedger::cores_with(const CpuList& cpus, const std::vector<std::uint32_t>& among) const {
  const auto is_wanted = [&](std::uint32_t cpu) { return std::ranges::binary_search(cpus, cpu); };
  std::vector<std::uint32_t> found = among;
  std::erase_if(found, [&](std::uint32_t core) { return std::ranges::none_of(cores_[core].cpus, is_wanted); });
  return found;
}

// A core for each of the job's slots: the least used where each rank is bound, and for a dedicated job others after
// them.
std::vector<std::uint32_t> CoreLedger::cores_to_count(const CoreRequest& request,
                                                      const std::vector<CpuList>& cpus_of_rank,
                                                      const std::vector<std::uint32_t>& usable) const {
  std::set<std::uint32_t> taken;
  const auto take = [&](const std::vector<std::uint32_t>& cores, std::uint64_t count) {
    const std::uint64_t wanted = taken.size() + count;
    for (auto core = cores.begin(); core != cores.end() && taken.size() < wanted; ++core) taken.insert(*core);
  };
  for (const CpuList& cpus : cpus_of_rank) take(cores_with(cpus, usable), std::max(request.cores_per_rank, 1U));
  if (request.dedicated) take(usable, request.slots() - taken.size());
  return {taken.begin(), taken.end()};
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

}  // namespace mpid

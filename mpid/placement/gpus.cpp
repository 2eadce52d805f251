#include "mpid/placement/gpus.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

// A CPU counts once if it is outside the GPU's part of the machine, and again if it is in another package.
std::size_t distance(const Gpu& gpu, const CpuList& cpus) {
  const auto outside = [&](const CpuList& near) -> std::size_t {
    if (near.empty()) return 0;
    return std::ranges::count_if(cpus, [&](std::uint32_t cpu) { return !std::ranges::binary_search(near, cpu); });
  };
  return outside(gpu.cpus) + outside(gpu.package_cpus);
}

// One GPU while it is dealt to a job's ranks.
struct Candidate {
  struct Taker {
    std::size_t distance = 0;
    std::uint32_t rank = 0;
  };

  // A job's own ranks share last of all, since libraries such as NCCL refuse that.
  auto turn() const {
    return std::tuple{takers.empty(), own_ranks, other_ranks, takers.empty() ? 0 : takers.back().distance};
  }

  std::uint32_t index = 0;
  std::uint32_t other_ranks = 0;
  std::uint32_t own_ranks = 0;
  std::vector<Taker> takers;  // the ranks that do not have it, the nearest last
};

std::vector<Candidate::Taker> takers_of(const Gpu& gpu, std::uint32_t ranks, std::span<const CpuList> cpus_of_rank) {
  std::vector<Candidate::Taker> takers(ranks);
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    takers[rank].rank = rank;
    if (rank < cpus_of_rank.size()) {
      takers[rank].distance = distance(gpu, cpus_of_rank[rank]);
    } else if (rank > 0) {
      takers[rank].distance = takers[rank - 1].distance;
    }
  }
  std::ranges::sort(takers, std::greater{}, [](const auto& taker) { return std::pair{taker.distance, taker.rank}; });
  return takers;
}

// Again and again, the least used GPU goes to the nearest rank that lacks one. Returns each rank's, as `index` has
// them.
std::vector<std::vector<std::uint32_t>> deal(const GpuRequest& request, std::vector<Candidate>& candidates) {
  std::vector<std::vector<std::uint32_t>> hands(request.ranks);
  while (true) {
    for (Candidate& gpu : candidates) {
      while (!gpu.takers.empty() && hands[gpu.takers.back().rank].size() == request.per_rank) gpu.takers.pop_back();
    }
    const auto next = std::ranges::min_element(candidates, {}, &Candidate::turn);
    if (next == candidates.end() || next->takers.empty()) return hands;
    hands[next->takers.back().rank].push_back(next->index);
    next->takers.pop_back();
    ++next->own_ranks;
  }
}

}  // namespace

void GpuLedger::add(const protocol::GpuGrant& grant, bool dedicated) {
  for (int granted = 0; granted < grant.gpus_size(); ++granted) {
    const auto ranks = std::ranges::count(grant.of_ranks(), static_cast<std::uint32_t>(granted));
    for (std::size_t gpu = 0; gpu < gpus_.size() && ranks > 0; ++gpu) {
      if (gpu_identity(gpus_[gpu]) != gpu_identity(grant.gpus(granted))) continue;
      uses_[gpu].ranks += static_cast<std::uint32_t>(ranks);
      uses_[gpu].dedicated |= dedicated;
    }
  }
}

void GpuLedger::add_ranks(std::string_view identity, std::uint32_t ranks) {
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    if (gpu_identity(gpus_[gpu]) == identity) uses_[gpu].ranks += ranks;
  }
}

std::vector<std::uint32_t> GpuLedger::open_to(const GpuRequest& request) const {
  std::vector<std::uint32_t> open;
  for (std::uint32_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    const auto is_this = [&](const auto& lent) { return gpu_identity(lent) == gpu_identity(gpus_[gpu]); };
    const bool is_free = request.dedicated ? uses_[gpu].ranks == 0 : !uses_[gpu].dedicated;
    if (request.lent != nullptr ? std::ranges::any_of(request.lent->gpus(), is_this) : is_free) open.push_back(gpu);
  }
  return open;
}

bool GpuLedger::has_room(const GpuRequest& request) const {
  const std::size_t open = open_to(request).size();
  const std::size_t for_all = std::min(std::size_t{request.ranks} * request.per_rank, gpus_.size());
  return open >= request.per_rank && (!request.dedicated || open >= for_all);
}

bool GpuLedger::has_dedicated() const { return std::ranges::any_of(uses_, &Use::dedicated); }

protocol::GpuGrant GpuLedger::choose(const GpuRequest& request, std::span<const CpuList> cpus_of_rank) const {
  const std::uint32_t ranks = request.per_rank > 0 ? request.ranks : 0;
  std::vector<Candidate> candidates;
  for (const std::uint32_t gpu : open_to(request)) {
    candidates.push_back(
        {.index = gpu, .other_ranks = uses_[gpu].ranks, .takers = takers_of(gpus_[gpu], ranks, cpus_of_rank)});
  }
  const std::vector<std::vector<std::uint32_t>> hands = deal(request, candidates);

  // Where spawned ranks have the choice, they take the first.
  if (request.dedicated) std::erase_if(candidates, [](const Candidate& gpu) { return gpu.own_ranks == 0; });
  if (request.per_rank > 0) {
    std::ranges::stable_sort(candidates, {},
                             [](const Candidate& gpu) { return std::pair{gpu.own_ranks == 0, gpu.other_ranks}; });
  }
  protocol::GpuGrant grant;
  grant.set_per_rank(request.per_rank);
  std::vector<std::uint32_t> place_in_grant(gpus_.size());
  for (const Candidate& candidate : candidates) {
    const Gpu& gpu = gpus_[candidate.index];
    place_in_grant[candidate.index] = static_cast<std::uint32_t>(grant.gpus_size());
    protocol::GpuGrant::Gpu& granted = *grant.add_gpus();
    granted.set_name(gpu.name);
    granted.set_address(gpu.address);
    if (gpu.is_named_in_bus_order) grant.set_in_bus_order(true);
  }
  for (const std::vector<std::uint32_t>& hand : hands) {
    for (const std::uint32_t gpu : hand) grant.add_of_ranks(place_in_grant[gpu]);
  }
  return grant;
}

protocol::GpuGrant GpuLedger::preview(const GpuRequest& request, const protocol::RankMap::Node& cpus) const {
  std::vector<CpuList> cpus_of_rank;
  for (const auto& rank : cpus.cpus_of_rank()) cpus_of_rank.emplace_back(rank.cpus().begin(), rank.cpus().end());
  return has_room(request) ? choose(request, cpus_of_rank) : GpuLedger{gpus_}.choose(request, cpus_of_rank);
}

std::string_view gpu_identity(const Gpu& gpu) { return gpu.address.empty() ? gpu.name : gpu.address; }

std::string_view gpu_identity(const protocol::GpuGrant::Gpu& gpu) {
  return gpu.address().empty() ? gpu.name() : gpu.address();
}

std::vector<protocol::GpuGrant::Gpu> gpus_of_rank(const protocol::GpuGrant& grant, std::size_t local_rank) {
  std::vector<protocol::GpuGrant::Gpu> gpus;
  const std::size_t end = std::min<std::size_t>((local_rank + 1) * grant.per_rank(), grant.of_ranks_size());
  for (std::size_t place = local_rank * grant.per_rank(); place < end; ++place) {
    const std::uint32_t gpu = grant.of_ranks(static_cast<int>(place));
    if (std::cmp_less(gpu, grant.gpus_size())) gpus.push_back(grant.gpus(static_cast<int>(gpu)));
  }
  return gpus;
}

std::string gpu_names(std::span<const protocol::GpuGrant::Gpu> gpus) {
  std::vector<std::string> names;
  for (const protocol::GpuGrant::Gpu& gpu : gpus) names.push_back(gpu.name());
  return join(names, ",");
}

std::string gpu_addresses(std::span<const protocol::GpuGrant::Gpu> gpus) {
  std::vector<std::string> addresses;
  for (const protocol::GpuGrant::Gpu& gpu : gpus) addresses.push_back(gpu.address());
  return std::ranges::count(addresses, std::string{}) > 0 ? "" : join(addresses, ",");
}

Error too_few_gpus(std::uint32_t per_rank, std::string_view lack) {
  return make_error("a rank needs {} GPU{}, and {}", per_rank, per_rank == 1 ? "" : "s", lack);
}

}  // namespace mpid

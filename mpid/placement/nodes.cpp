#include "mpid/placement/nodes.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "mpid/placement/gpus.hpp"

namespace mpid {
namespace {

using protocol::Domain;
using Counts = std::vector<std::uint32_t>;
using Order = std::vector<std::size_t>;  // indices into the offers

std::uint64_t total(const Counts& counts) { return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}); }

std::uint32_t free_slots(const NodeOffer& offer) {
  return offer.slots - static_cast<std::uint32_t>(std::min<std::uint64_t>(offer.used_slots, offer.slots));
}

std::uint32_t objects_on(const NodeOffer& offer, Level level) {
  if (offer.shape[level] != 0) return offer.shape[level];
  return level < Domain::L2 ? 1 : offer.slots;
}

std::uint32_t threads_per_core(const NodeOffer& offer) {
  return std::max(offer.shape[Domain::THREAD] / std::max(offer.shape[Domain::CORE], 1U), 1U);
}

// How many ranks find their CPUs, if each is bound to several within its domain.
std::uint32_t room_to_bind(const protocol::Pinning& pinning, const NodeOffer& offer) {
  const Domain& bound = pinning.bind_to();
  if (bound.level() < Domain::CORE || bound.objects() <= 1) return max_job_ranks;
  const std::uint32_t cores = offer.slots_are_cores ? offer.slots : objects_on(offer, Domain::CORE);
  const std::uint32_t cpus = cores * (bound.level() == Domain::THREAD ? threads_per_core(offer) : 1);
  const std::uint32_t domains = objects_on(offer, pinning.map_by().level());
  const std::uint32_t in_domains = domains * (cpus / domains / bound.objects());
  return std::max(in_domains > 0 ? in_domains : cpus / bound.objects(), 1U);
}

void sort_by_load(Order& order, const std::vector<NodeOffer>& offers) {
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return is_less_used(offers[a], offers[b]); });
}

Result<Order> nodes_with_slots(const std::vector<NodeOffer>& offers) {
  Order order;
  for (std::size_t node = 0; node < offers.size(); ++node) {
    if (offers[node].slots > 0) {
      order.push_back(node);
    } else if (offers[node].stated_ranks > 0 || offers.size() == 1) {
      return make_error("node {} runs no ranks, because its setting is slots = 0", offers[node].name);
    }
  }
  if (order.empty()) return make_error("none of the nodes runs ranks, because their setting is slots = 0");
  return order;
}

// One with too few GPUs is passed over, unless the user has given it ranks.
Result<Order> usable_nodes(const Spread& spread, const std::vector<NodeOffer>& offers) {
  Result<Order> order = nodes_with_slots(offers);
  if (!order || spread.gpus_per_rank == 0) return order;
  std::uint32_t most = 0;
  for (const std::size_t node : *order) {
    const NodeOffer& offer = offers[node];
    const bool is_needed = (offer.stated_ranks > 0 && offer.slots_are_cores) || order->size() == 1;
    if (is_needed && offer.gpus < spread.gpus_per_rank)
      return too_few_gpus(spread.gpus_per_rank, fmt::format("node {} offers {}", offer.name, offer.gpus));
    most = std::max(most, offer.gpus);
  }
  if (most < spread.gpus_per_rank)
    return too_few_gpus(spread.gpus_per_rank, fmt::format("none of the job's nodes offers more than {}", most));
  std::erase_if(*order, [&](std::size_t node) { return offers[node].gpus < spread.gpus_per_rank; });
  return order;
}

// How many a node gets in one turn.
Counts steps_for(protocol::Dealing dealing, Level level, const std::vector<NodeOffer>& offers) {
  Counts steps(offers.size(), dealing == protocol::BY_NODE ? 1 : max_job_ranks);
  for (std::size_t node = 0; node < offers.size() && dealing == protocol::BY_DOMAIN; ++node)
    steps[node] = std::max(objects_on(offers[node], level), 1U);
  return steps;
}

// Gives each node in turn its step, until the ranks or the nodes' room run out. Returns the node of each.
Counts deal(std::uint64_t ranks, Counts room, const Counts& steps, Order order) {
  Counts nodes;
  while (nodes.size() < ranks && !order.empty()) {
    for (const std::size_t node : order) {
      const auto given = std::min<std::uint64_t>({steps[node], ranks - nodes.size(), room[node]});
      nodes.insert(nodes.end(), given, static_cast<std::uint32_t>(node));
      room[node] -= static_cast<std::uint32_t>(given);
    }
    std::erase_if(order, [&](std::size_t node) { return room[node] == 0; });
  }
  return nodes;
}

Result<std::uint64_t> count_ranks(const Spread& spread, std::uint64_t slots, std::uint64_t default_ranks) {
  const std::uint64_t ranks = spread.ranks > 0 ? spread.ranks : default_ranks;
  if (ranks > max_job_ranks) return make_error("a job has at most {} ranks, not {}", max_job_ranks, ranks);
  if (spread.keeps_to_slots && ranks > slots) return make_error("{} ranks do not fit {} slots", ranks, slots);
  return ranks;
}

Result<void> check_fixed_counts(const Spread& spread, std::uint64_t ranks, std::uint64_t slots, std::size_t nodes) {
  if (ranks <= slots) return {};
  if (const std::uint32_t each = spread.pinning->per_domain(); each > 0)
    return make_error("{} ranks are more than the {} that fit at {} for each object of ppr", ranks, slots, each);
  if (spread.per_node == 0) return {};
  return make_error("{} ranks at {} per node need {} nodes, and the job has {}", ranks, spread.per_node,
                    (ranks + spread.per_node - 1) / spread.per_node, nodes);
}

std::uint32_t capacity_if_gpus_are_shared(const Spread& spread, const NodeOffer& offer) {
  const protocol::Pinning& pinning = *spread.pinning;
  if (offer.slots == 0 || offer.gpus < spread.gpus_per_rank) return 0;
  if (pinning.per_domain() > 0) {
    const std::uint32_t ranks = pinning.per_domain() * objects_on(offer, pinning.map_by().level());
    return spread.per_node > 0 ? std::min(ranks, spread.per_node) : ranks;
  }
  if (spread.per_node > 0) return spread.per_node;
  if (offer.stated_ranks > 0) return std::min(offer.stated_ranks, room_to_bind(pinning, offer));
  const std::uint32_t cpus_per_slot = pinning.threads_are_cpus() && offer.slots_are_cores ? threads_per_core(offer) : 1;
  const std::uint32_t ranks =
      (spread.hosts_named ? offer.slots : free_slots(offer)) * cpus_per_slot / std::max(spread.cores_per_rank, 1U);
  return std::min(spread.hosts_named ? std::max(ranks, 1U) : ranks, room_to_bind(pinning, offer));
}

}  // namespace

bool is_less_used(const NodeOffer& a, const NodeOffer& b) {
  return std::pair{a.used_gpus * b.gpus, a.used_slots * b.slots} <
         std::pair{b.used_gpus * a.gpus, b.used_slots * a.slots};
}

std::uint32_t capacity(const Spread& spread, const NodeOffer& offer) {
  const std::uint32_t ranks = capacity_if_gpus_are_shared(spread, offer);
  const bool is_stated = spread.pinning->per_domain() > 0 || spread.per_node > 0 || offer.stated_ranks > 0;
  if (spread.gpus_per_rank == 0 || is_stated) return ranks;
  const auto used = static_cast<std::uint32_t>(std::min<std::uint64_t>(offer.used_gpus, offer.gpus));
  return std::min(ranks, (offer.gpus - (spread.hosts_named ? 0 : used)) / spread.gpus_per_rank);
}

Result<Counts> place_ranks(const Spread& spread, const std::vector<NodeOffer>& offers) {
  const protocol::Pinning& pinning = *spread.pinning;
  Result<Order> order = usable_nodes(spread, offers);
  if (!order) return order.error();
  const Order as_offered = *order;
  Counts capacities;
  Counts if_shared;
  for (const NodeOffer& offer : offers) {
    capacities.push_back(capacity(spread, offer));
    if_shared.push_back(capacity_if_gpus_are_shared(spread, offer));
  }
  const bool has_fixed_counts = spread.per_node > 0 || pinning.per_domain() > 0;
  const Result<std::uint64_t> ranks =
      count_ranks(spread, total(if_shared), spread.hosts_named || has_fixed_counts ? total(capacities) : 1);
  if (!ranks) return ranks.error();
  if (const Result<void> fit = check_fixed_counts(spread, *ranks, total(capacities), order->size()); !fit)
    return fit.error();

  if (spread.per_node > 0 && !spread.hosts_named) sort_by_load(*order, offers);
  Counts counts(offers.size());
  for (const std::uint32_t node :
       deal(*ranks, capacities, steps_for(spread.mapping, pinning.map_by().level(), offers), *order))
    ++counts[node];
  if (!spread.hosts_named) sort_by_load(*order, offers);
  Counts sharing;
  for (std::size_t node = 0; node < offers.size(); ++node) sharing.push_back(if_shared[node] - capacities[node]);
  for (const std::uint32_t node : deal(*ranks - total(counts), sharing, Counts(offers.size(), 1), *order))
    ++counts[node];
  Counts beyond;
  for (std::size_t node = 0; node < offers.size(); ++node) {
    const std::uint32_t most = offers[node].max_ranks != 0 ? offers[node].max_ranks : max_job_ranks;
    beyond.push_back(most - std::min(most, counts[node]));
  }
  for (const std::uint32_t node : deal(*ranks - total(counts), beyond, Counts(offers.size(), 1), *order))
    ++counts[node];
  if (total(counts) < *ranks) return make_error("{} ranks exceed the hosts' max_slots of {}", *ranks, total(counts));

  const Level ranked_by = pinning.has_rank_by() ? pinning.rank_by() : pinning.map_by().level();
  return deal(*ranks, counts, steps_for(spread.ranking, ranked_by, offers), as_offered);
}

Result<Counts> place_in_order(const Spread& spread, const std::vector<NodeOffer>& entries) {
  const Result<Order> order = usable_nodes(spread, entries);
  if (!order) return order.error();
  Counts steps;
  for (const NodeOffer& entry : entries) {
    const bool is_stated = spread.per_node == 0 && entry.stated_ranks > 0 && entry.gpus >= spread.gpus_per_rank;
    steps.push_back(is_stated ? entry.stated_ranks : capacity(spread, entry));
  }
  const Result<std::uint64_t> ranks = count_ranks(spread, total(steps), total(steps));
  if (!ranks) return ranks.error();
  for (std::uint32_t& step : steps) step = std::max(step, 1U);
  return deal(*ranks, Counts(entries.size(), max_job_ranks), steps, *order);
}

}  // namespace mpid

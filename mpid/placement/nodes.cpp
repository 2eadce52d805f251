#include "mpid/placement/nodes.hpp"

#include <algorithm>
#include <numeric>

namespace mpid {
namespace {

using Counts = std::vector<std::uint32_t>;
using Order = std::vector<std::size_t>;  // indices into the offers

std::uint64_t total(const Counts& counts) { return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}); }

std::uint32_t free_slots(const NodeOffer& offer) {
  return offer.slots - static_cast<std::uint32_t>(std::min<std::uint64_t>(offer.used_slots, offer.slots));
}

// How many ranks a node takes before the others are full.
std::uint32_t capacity(const Spread& spread, const NodeOffer& offer) {
  const std::uint32_t cores_per_rank = std::max(spread.cores_per_rank, 1U);
  if (offer.slots == 0) return 0;
  if (spread.per_node > 0) return spread.per_node;
  if (offer.stated_ranks > 0) return offer.stated_ranks;
  return spread.hosts_named ? std::max(offer.slots / cores_per_rank, 1U) : free_slots(offer) / cores_per_rank;
}

void sort_by_load(Order& order, const std::vector<NodeOffer>& offers) {
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return offers[a].used_slots * offers[b].slots < offers[b].used_slots * offers[a].slots;
  });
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

// Gives each node in turn up to `step` ranks, until the ranks or the capacities run out.
Counts fill(std::uint64_t ranks, const Counts& capacities, Order order, std::uint64_t step) {
  Counts counts(capacities.size());
  while (ranks > 0 && !order.empty()) {
    for (const std::size_t node : order) {
      const auto given = std::min<std::uint64_t>({step, ranks, capacities[node] - counts[node]});
      counts[node] += static_cast<std::uint32_t>(given);
      ranks -= given;
    }
    std::erase_if(order, [&](std::size_t node) { return counts[node] == capacities[node]; });
  }
  return counts;
}

void spread_evenly(std::uint64_t ranks, const Order& order, Counts& counts) {
  for (std::size_t turn = 0; turn < order.size(); ++turn) {
    counts[order[turn]] += static_cast<std::uint32_t>(ranks / order.size() + (turn < ranks % order.size() ? 1 : 0));
  }
}

}  // namespace

Result<Counts> place_ranks(const Spread& spread, const std::vector<NodeOffer>& offers) {
  Result<Order> order = nodes_with_slots(offers);
  if (!order) return order.error();
  Counts capacities;
  for (const NodeOffer& offer : offers) capacities.push_back(capacity(spread, offer));

  const std::uint64_t default_ranks = spread.hosts_named || spread.per_node > 0 ? total(capacities) : 1;
  const std::uint64_t ranks = spread.ranks > 0 ? spread.ranks : default_ranks;
  if (ranks > max_job_ranks) return make_error("a job has at most {} ranks, not {}", max_job_ranks, ranks);
  if (spread.per_node > 0 && ranks > total(capacities)) {
    return make_error("{} ranks at {} per node need {} nodes, and the job has {}", ranks, spread.per_node,
                      (ranks + spread.per_node - 1) / spread.per_node, order->size());
  }

  if (spread.per_node > 0 && !spread.hosts_named) sort_by_load(*order, offers);
  Counts counts = fill(ranks, capacities, *order, spread.cyclic ? 1 : ranks);
  if (!spread.hosts_named) sort_by_load(*order, offers);
  spread_evenly(ranks - total(counts), *order, counts);

  const auto most = std::max_element(counts.begin(), counts.end());
  if (*most > max_node_ranks) {
    return make_error("a job has at most {} ranks on one node, and this one would have {} on {}", max_node_ranks, *most,
                      offers[most - counts.begin()].name);
  }
  return counts;
}

Counts node_of_each_rank(const Counts& ranks_on_node, bool cyclic) {
  Counts nodes;
  Counts left = ranks_on_node;
  const std::uint64_t ranks = total(ranks_on_node);
  while (nodes.size() < ranks) {
    for (std::uint32_t node = 0; node < left.size(); ++node) {
      const std::uint32_t given = cyclic ? std::min(left[node], 1U) : left[node];
      nodes.insert(nodes.end(), given, node);
      left[node] -= given;
    }
  }
  return nodes;
}

}  // namespace mpid

#include "mpid/placement/layout.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "mpid/placement/gpus.hpp"

namespace mpid {
namespace {

using protocol::Domain;
using Indices = std::vector<std::uint32_t>;
using Places = std::unordered_map<std::string_view, std::uint32_t>;

constexpr std::uint32_t max_cpus_of_rank = 8192;
constexpr std::size_t max_pinning_bytes = std::size_t{4} << 20;
constexpr std::uint64_t max_dealt_ranks = std::uint64_t{16} * max_job_ranks;  // sections deal the taken ones again

Places places_of(const std::vector<NodeOffer>& offers) {
  Places places;
  for (const NodeOffer& offer : offers) places.emplace(offer.name, places.size());
  return places;
}

bool is_sound(const Domain& domain) {
  return Domain::Level_IsValid(domain.level()) && domain.objects() <= max_cpus_of_rank;
}

Result<void> check_ranges(const protocol::Submit& submit) {
  const protocol::Pinning& pinning = submit.pinning();
  if (pinning.ByteSizeLong() > max_pinning_bytes) return Error{"the job's lists of CPUs are longer than 4 MiB"};
  std::uint64_t ranks = 0;
  std::uint64_t dealt = 0;
  for (const protocol::Section& section : submit.sections()) {
    ranks += section.ranks();
    dealt += std::uint64_t{section.taken()} + section.ranks();
    if (section.ranks() == 0 && (submit.sections_size() > 1 || section.taken() > 0)) dealt = max_dealt_ranks + 1;
  }
  const bool adds_up = submit.sections().empty() || (ranks == submit.ranks() && dealt <= max_dealt_ranks);
  if (!adds_up || !is_sound(pinning.map_by()) || !is_sound(pinning.bind_to()) ||
      !Domain::Level_IsValid(pinning.rank_by()) || pinning.per_domain() > max_node_ranks ||
      submit.gpus_per_rank() > max_gpus_per_rank)
    return Error{"the request is malformed"};
  return {};
}

Result<void> resolve(Hosts& hosts, bool in_order, const HostResolver& resolver, const std::set<std::string>& excluded) {
  if (hosts.empty()) return {};
  Result<std::vector<HostEntry>> nodes =
      in_order ? resolver.in_order(entries_of(hosts)) : resolver.merged(entries_of(hosts));
  if (!nodes) return nodes.error();
  std::erase_if(*nodes, [&](const HostEntry& node) { return excluded.contains(node.name); });
  if (nodes->empty()) return Error{"--exclude leaves none of the hosts that are named"};
  hosts = hosts_of(*nodes);
  return {};
}

Hosts gather_hosts(const protocol::Submit& submit) {
  Hosts all;
  std::unordered_map<std::string_view, protocol::Host*> by_name;
  for (const protocol::Section& section : submit.sections()) {
    if (section.hosts().empty()) return {};
    for (const protocol::Host& host : section.hosts()) {
      protocol::Host*& sum = by_name[host.name()];
      if (sum == nullptr) (sum = all.Add())->set_name(host.name());
      if (section.taken() == 0) sum->set_slots(std::min(sum->slots() + host.slots(), max_host_slots));
    }
  }
  return all;
}

NodeOffer as_stated(NodeOffer offer, const protocol::Host& host) {
  if (host.slots() != 0) offer.stated_ranks = host.slots();
  offer.max_ranks = host.max_slots();
  return offer;
}

// The node of each of its ranks, as an index into `offers`.
Result<Indices> place_section(const protocol::Section& section, Spread spread, const std::vector<NodeOffer>& offers,
                              const Places& places) {
  std::vector<NodeOffer> entries = section.hosts().empty() ? offers : std::vector<NodeOffer>{};
  for (const protocol::Host& host : section.hosts()) {
    const auto place = places.find(host.name());
    if (place == places.end()) return make_error("node {} takes no ranks now", host.name());
    entries.push_back(as_stated(offers[place->second], host));
  }
  spread.ranks = section.taken() + section.ranks();
  spread.per_node = section.per_node();
  spread.hosts_named |= !section.hosts().empty();
  Result<Indices> nodes = section.in_order() ? place_in_order(spread, entries) : place_ranks(spread, entries);
  if (!nodes) return nodes;
  nodes->erase(nodes->begin(), nodes->begin() + section.taken());
  for (std::uint32_t& node : *nodes) node = places.at(entries[node].name);
  return nodes;
}

Result<Indices> place_sections(const protocol::Submit& submit, const Spread& spread,
                               const std::vector<NodeOffer>& offers) {
  if (submit.sections().empty()) return place_ranks(spread, offers);
  const Places places = places_of(offers);
  Indices all;
  for (const protocol::Section& section : submit.sections()) {
    const Result<Indices> nodes = place_section(section, spread, offers, places);
    if (!nodes) return nodes;
    all.insert(all.end(), nodes->begin(), nodes->end());
  }
  return all;
}

// Nodes count cores, also for ranks that are bound to threads.
std::uint32_t cores_for_rank(const protocol::Submit& submit, const Shape& shape) {
  if (submit.pinning().bind_to().level() != Domain::THREAD || shape[Domain::THREAD] == 0)
    return submit.cores_per_rank();
  return (submit.cores_per_rank() * shape[Domain::CORE] + shape[Domain::THREAD] - 1) / shape[Domain::THREAD];
}

void add_universe(const Spread& spread, const NodeOffer& offer, std::uint32_t ranks, protocol::Assignment& assignment) {
  const protocol::Pinning& pinning = *spread.pinning;
  protocol::Pinning counting;
  counting.set_threads_are_cpus(pinning.threads_are_cpus());
  const std::uint32_t room = std::max(ranks, capacity({.cores_per_rank = spread.cores_per_rank,
                                                       .gpus_per_rank = spread.gpus_per_rank,
                                                       .hosts_named = spread.hosts_named,
                                                       .pinning = &counting},
                                                      offer));
  assignment.set_universe_size(std::min(assignment.universe_size() + room, max_job_ranks));
  if (!spread.hosts_named || room == 0) return;
  protocol::Offer& node = *assignment.add_offers();
  node.set_name(offer.name);
  node.set_room(room);
}

}  // namespace

std::vector<HostEntry> entries_of(const Hosts& hosts) {
  std::vector<HostEntry> entries;
  for (const protocol::Host& host : hosts) entries.push_back({host.name(), host.slots(), host.max_slots()});
  return entries;
}

Hosts hosts_of(const std::vector<HostEntry>& entries) {
  Hosts hosts;
  for (const HostEntry& entry : entries) {
    protocol::Host& host = *hosts.Add();
    host.set_name(entry.name);
    host.set_slots(entry.slots);
    host.set_max_slots(entry.max_slots);
  }
  return hosts;
}

Hosts known_hosts(const Hosts& hosts, const HostResolver& resolver) {
  std::vector<HostEntry> known;
  for (const HostEntry& host : entries_of(hosts)) {
    const Result<std::vector<HostEntry>> nodes = resolver.merged({&host, 1});
    if (nodes) known.insert(known.end(), nodes->begin(), nodes->end());
  }
  return hosts_of(known);
}

Result<void> resolve_request(protocol::Submit& submit, const HostResolver& resolver) {
  if (Result<void> sound = check_ranges(submit); !sound) return sound;
  std::set<std::string> excluded;
  for (const protocol::Host& host : submit.excluded()) excluded.insert(host.name());
  if (submit.sections().empty()) return resolve(*submit.mutable_hosts(), /*in_order=*/false, resolver, excluded);
  for (protocol::Section& section : *submit.mutable_sections()) {
    const bool is_local = section.hosts().empty() && submit.this_node_only();
    if (is_local) section.add_hosts()->set_name("localhost");
    if (Result<void> named = resolve(*section.mutable_hosts(), section.in_order() && !is_local, resolver, excluded);
        !named)
      return named;
  }
  *submit.mutable_hosts() = gather_hosts(submit);
  return {};
}

std::vector<NodeOffer> offers_named_in(const protocol::Submit& submit, const std::vector<NodeOffer>& offers) {
  std::vector<NodeOffer> named = submit.hosts().empty() ? offers : std::vector<NodeOffer>{};
  std::erase_if(named, [&](const NodeOffer& offer) {
    return std::ranges::count(submit.excluded(), offer.name, &protocol::Host::name) > 0;
  });
  const Places places = places_of(offers);
  for (const protocol::Host& host : submit.hosts()) {
    if (const auto place = places.find(host.name()); place != places.end())
      named.push_back(as_stated(offers[place->second], host));
  }
  return named;
}

Result<Layout> lay_out(const protocol::Submit& submit, const std::vector<NodeOffer>& offers, bool hosts_named) {
  const Spread spread{.ranks = submit.ranks(),
                      .per_node = submit.per_node(),
                      .cores_per_rank = submit.cores_per_rank(),
                      .gpus_per_rank = submit.gpus_per_rank(),
                      .mapping = submit.mapping(),
                      .ranking = submit.has_ranking() ? submit.ranking() : submit.mapping(),
                      .hosts_named = hosts_named,
                      .keeps_to_slots = submit.keeps_to_slots(),
                      .pinning = &submit.pinning()};
  const Result<Indices> offer_of_rank = place_sections(submit, spread, offers);
  if (!offer_of_rank) return offer_of_rank.error();
  Indices counts(offers.size());
  for (const std::uint32_t offer : *offer_of_rank) ++counts[offer];

  Layout layout{.cores_per_rank = cores_for_rank(submit, offers[offer_of_rank->front()].shape),
                .pinning = submit.pinning()};
  Indices number_of_offer;
  for (std::size_t offer = 0; offer < offers.size(); ++offer) {
    if (counts[offer] > max_node_ranks) {
      return make_error("a job has at most {} ranks on one node, and this one would have {} on {}", max_node_ranks,
                        counts[offer], offers[offer].name);
    }
    add_universe(spread, offers[offer], counts[offer], layout.assignment);
    number_of_offer.push_back(static_cast<std::uint32_t>(layout.nodes.size()));
    if (counts[offer] == 0) continue;
    layout.nodes.emplace_back().set_name(offers[offer].name);
    layout.nodes.back().set_ranks(counts[offer]);
  }
  for (const std::uint32_t offer : *offer_of_rank) {
    const int rank = layout.assignment.node_of_rank_size();
    if (layout.pinning.lists_are_by_rank() && rank < layout.pinning.lists_size())
      layout.pinning.mutable_lists(rank)->set_node(offers[offer].name);
    layout.assignment.add_node_of_rank(number_of_offer[offer]);
  }
  if (hosts_named) return layout;
  for (const protocol::Host& host : submit.excluded()) layout.assignment.add_excluded(host.name());
  return layout;
}

}  // namespace mpid

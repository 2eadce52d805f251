#include "mpid/supervisor/lead/worlds/spawn_placement.hpp"

#include <algorithm>
#include <map>

#include "mpid/config/hosts.hpp"
#include "mpid/placement/nodes.hpp"

namespace mpid {
namespace {

struct Choice {
  std::vector<NodeOffer> offers;
  std::vector<std::uint32_t> hosts;  // the index of each offer's

  // A hint's own count of slots holds whatever else runs there.
  void add(const std::vector<SpawnHost>& all, std::uint32_t index, std::uint32_t stated_slots = 0) {
    const SpawnHost& host = all[index];
    const std::uint32_t room = host.offer.room();
    offers.push_back(stated_slots > 0 ? NodeOffer{host.offer.name(), stated_slots}
                                      : NodeOffer{host.offer.name(), std::max(room, 1U),
                                                  std::uint64_t{host.running} + (room == 0 ? 1 : 0)});
    hosts.push_back(index);
  }
};

Result<std::vector<HostEntry>> hosts_in(const protocol::SpawnHints& hints) {
  if (!hints.hosts().empty()) return parse_host_list(hints.hosts());
  if (!hints.hostfile().empty()) return parse_hostfile(hints.hostfile_text(), hints.hostfile());
  return std::vector<HostEntry>{};
}

Result<Choice> choose_hosts(const protocol::SpawnHints& hints, const std::vector<SpawnHost>& hosts,
                            const std::string& asking_node) {
  const Result<std::vector<HostEntry>> named = hosts_in(hints);
  if (!named) return named.error();
  Choice choice;
  if (named->empty()) {
    for (std::uint32_t index = 0; index < hosts.size(); ++index) {
      if (hosts[index].obstacle.empty() && hosts[index].offer.room() > 0) choice.add(hosts, index);
    }
    return choice;
  }
  NodeSettings cluster{.name = asking_node};
  std::map<std::string_view, std::uint32_t> indices;
  for (const SpawnHost& host : hosts) {
    const protocol::Offer& offer = host.offer;
    cluster.nodes.push_back(
        {.name = offer.name(), .address = offer.address().empty() ? offer.name() : offer.address()});
    indices.emplace(offer.name(), indices.size());
  }
  const Result<std::vector<HostEntry>> nodes = resolve_hosts(*named, cluster, {});
  if (!nodes) return nodes.error().context("among the nodes that the job may use");
  for (const HostEntry& node : *nodes) {
    const std::uint32_t index = indices.at(node.name);
    if (!hosts[index].obstacle.empty()) return make_error("node {}: {}", node.name, hosts[index].obstacle);
    choice.add(hosts, index, node.slots);
  }
  return choice;
}

// The most that find free room, or else the fewest.
std::uint32_t count_ranks(const protocol::SpawnHints& hints, std::uint32_t wanted, const Choice& choice) {
  if (hints.counts().empty()) return wanted;
  std::uint64_t free = 0;
  for (const NodeOffer& offer : choice.offers) free += capacity({}, offer);
  const auto beyond = std::ranges::upper_bound(hints.counts(), free, {}, [](std::uint64_t count) { return count; });
  return beyond == hints.counts().begin() ? *beyond : *(beyond - 1);
}

}  // namespace

Result<SpawnPlaces> place_spawn(const protocol::SpawnQuestion& question, std::vector<SpawnHost> hosts,
                                const std::string& asking_node) {
  SpawnPlaces places;
  for (int program = 0; program < std::min(question.programs_size(), question.hints_size()); ++program) {
    const Result<Choice> choice = choose_hosts(question.hints(program), hosts, asking_node);
    if (!choice) return choice.error();
    const std::uint32_t ranks = count_ranks(question.hints(program), question.programs(program).ranks(), *choice);
    if (ranks == 0 || places.node_of_rank.size() + ranks > max_job_ranks)
      return make_error("a world has from 1 to {} ranks", max_job_ranks);
    const Result<std::vector<std::uint32_t>> placed = place_ranks({.ranks = ranks}, choice->offers);
    if (!placed) return placed.error();
    places.ranks_of_program.push_back(ranks);
    for (const std::uint32_t offer : *placed) {
      SpawnHost& host = hosts[places.node_of_rank.emplace_back(choice->hosts[offer])];
      if (++host.running > max_node_ranks) {
        return make_error("a job may have at most {} ranks on a node, and {} would have more", max_node_ranks,
                          host.offer.name());
      }
    }
  }
  if (places.node_of_rank.empty()) return Error{"a world needs at least one rank"};
  return places;
}

}  // namespace mpid

#include "mpid/supervisor/lead/universe.hpp"

#include <algorithm>
#include <utility>

namespace mpid {
namespace {

constexpr std::chrono::seconds wait_for_offers{2};

}  // namespace

Universe::Universe(Loop& loop, const protocol::Assignment& assignment, StarterLink& starter, NodeLinks& nodes,
                   Handlers handlers)
    : assignment_(assignment),
      starter_(starter),
      nodes_(nodes),
      handlers_(std::move(handlers)),
      offers_deadline_(loop),
      next_try_(loop) {}

// While mpid is down, the job keeps to the nodes that it has.
void Universe::place(std::uint32_t asking_node, const protocol::SpawnQuestion& question) {
  question_ = question;
  asking_node_ = asking_node;
  offers_.assign(assignment_.offers().begin(), assignment_.offers().end());
  if (!offers_.empty()) return next_try_.start({}, [this] { try_to_place(); });
  starter_.ask_for_offers();
  offers_deadline_.start(wait_for_offers, [this] {
    for (const std::string& name : assignment_.nodes()) {
      offers_.emplace_back().set_name(name);
      offers_.back().set_room(1);
    }
    try_to_place();
  });
}

// The job's own nodes come first, and the asking one before them.
void Universe::take_offers(const protocol::Offers& offers) {
  if (!offers_deadline_.running()) return;
  offers_deadline_.cancel();
  offers_.assign(offers.offers().begin(), offers.offers().end());
  std::erase_if(offers_,
                [&](const auto& offer) { return std::ranges::count(assignment_.excluded(), offer.name()) > 0; });
  const Numbers numbers = number_nodes();
  std::ranges::stable_partition(offers_, [&](const auto& offer) { return numbers.contains(offer.name()); });
  std::ranges::stable_partition(offers_, [&](const auto& offer) { return offer.name() == nodes_.name(asking_node_); });
  try_to_place();
}

// Under Slurm a lead that has no ranks is outside the job's step, and starts none.
Universe::Numbers Universe::number_nodes() const {
  Numbers numbers;
  for (std::uint32_t node = 0; node < nodes_.size(); ++node) {
    const bool is_outside =
        assignment_.has_slurm() && node == nodes_.own() && std::cmp_equal(node, assignment_.nodes_size());
    if (nodes_.takes_part(node) && !is_outside) numbers[nodes_.name(node)] = node;
  }
  return numbers;
}

void Universe::try_to_place() {
  if (!question_) return;
  const Numbers numbers = number_nodes();
  const std::vector<std::uint32_t> running = handlers_.count_ranks();
  std::vector<SpawnHost> hosts;
  for (const protocol::Offer& offer : offers_) {
    const auto number = numbers.find(offer.name());
    const auto obstacle = obstacles_.find(offer.name());
    hosts.push_back({offer, number != numbers.end() ? running[number->second] : 0,
                     obstacle != obstacles_.end() ? obstacle->second : ""});
  }
  Result<SpawnPlaces> places = place_spawn(*question_, hosts, nodes_.name(asking_node_));
  if (!places) return conclude(places);
  std::map<std::uint32_t, std::uint32_t> ranks_on_new_hosts;
  for (std::uint32_t& node : places->node_of_rank) {
    const auto number = numbers.find(hosts[node].offer.name());
    number != numbers.end() ? node = number->second : ++ranks_on_new_hosts[node];
  }
  if (ranks_on_new_hosts.empty()) return conclude(std::move(places));
  if (const Result<void> asked = add_nodes(hosts, ranks_on_new_hosts); !asked) conclude(asked.error());
}

Result<void> Universe::add_nodes(const std::vector<SpawnHost>& hosts,
                                 const std::map<std::uint32_t, std::uint32_t>& ranks) {
  const Result<std::uint16_t> port = nodes_.listen();
  if (!port) return port.error().context("node {}", assignment_.node());
  protocol::Tree tree;
  for (const auto& [host, count] : ranks) {
    protocol::Tree::Node& node = *tree.add_nodes();
    node.set_name(hosts[host].offer.name());
    node.set_number(joining_.emplace_back(nodes_.add(node.name())));
    node.set_ranks(count);
  }
  starter_.report_listening(*port);
  starter_.ask_for_members(tree);
  nodes_.expect_members();
  return {};
}

void Universe::note_loss(std::uint32_t node, const Error& why) {
  obstacles_[nodes_.name(node)] = why.message();
  std::erase(joining_, node);
}

void Universe::note_arrivals() {
  if (!question_ || offers_deadline_.running()) return;
  for (const std::uint32_t node : std::exchange(joining_, {})) {
    nodes_.admit(node);
    handlers_.on_joined(node);
  }
  next_try_.start({}, [this] { try_to_place(); });
}

void Universe::conclude(Result<SpawnPlaces> places) {
  question_.reset();
  handlers_.on_placed(std::move(places));
}

void Universe::stop() {
  question_.reset();
  offers_deadline_.cancel();
}

}  // namespace mpid

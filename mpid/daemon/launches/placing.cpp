#include "mpid/daemon/launches/placing.hpp"

#include <algorithm>
#include <set>

#include "mpid/base/quantity.hpp"
#include "mpid/placement/gpus.hpp"
#include "mpid/placement/layout.hpp"

namespace mpid {
namespace {

using Offers = std::vector<NodeOffer>;
using Names = std::set<std::string_view>;
using ByName = std::map<std::string_view, const NodeView*>;

using Addresses = std::map<std::string_view, std::string_view>;

Addresses addresses_of(const Node& node) {
  Addresses addresses;
  for (const NodeEntry& entry : node.settings().nodes) {
    if (entry.address != entry.name) addresses[entry.name] = entry.address;
  }
  return addresses;
}

ByName by_name(const ClusterView& cluster) {
  ByName views;
  for (const NodeView& view : cluster) views[view.info.name()] = &view;
  return views;
}

Names names_of(const Hosts& hosts) {
  Names names;
  for (const protocol::Host& host : hosts) names.insert(host.name());
  return names;
}

std::uint64_t slots_for(const protocol::Record& record, std::uint32_t ranks) {
  return CoreRequest{ranks, record.part().cores_per_rank()}.slots();
}

std::uint64_t gpus_for(const protocol::Record& record, std::uint32_t ranks) {
  return std::uint64_t{ranks} * record.part().job().gpus_per_rank();
}

// Nothing is known of a node that has never been heard.
bool lacks_gpus(const NodeView& view, const protocol::Record& record) {
  return !view.info.version().empty() && view.terms.gpus() < gpus_for(record, 1);
}

// Slots that the job could never have there are left out, and those that others hold beyond them do not count.
NodeOffer offer_of(const NodeView& view, const protocol::Record& record) {
  std::uint32_t slots = view.info.slots();
  if (record.movable() && (record.submit().dedicated() || view.terms.exclusive())) slots = view.terms.cores();
  NodeOffer offer{view.info.name(), slots, view.load.slots};
  std::copy_n(view.terms.shape().begin(), std::min<std::size_t>(view.terms.shape_size(), offer.shape.size()),
              offer.shape.begin());
  if (gpus_for(record, 1) > 0) {
    offer.gpus = view.terms.gpus();
    offer.used_gpus = view.load.gpus;
  }
  if (view.terms.max_user_slots() == 0 || view.terms.max_user_slots() >= slots) return offer;
  const std::uint32_t barred = slots - view.terms.max_user_slots();
  const auto own = view.load.slots_of_user.find(record.account().uid());
  offer.slots -= barred;
  offer.used_slots = std::max(own == view.load.slots_of_user.end() ? 0 : own->second,
                              view.load.slots - std::min<std::uint64_t>(view.load.slots, barred));
  return offer;
}

Result<void> check_terms(const NodeView& view, const protocol::Submit& submit) {
  using std::chrono::milliseconds;
  const std::uint64_t most = view.terms.max_timeout_ms();
  if (most == 0 || submit.timeout_ms() <= most) return {};
  return make_error("node {} has a max_timeout of {}, and the job asks for {}", view.info.name(),
                    format_duration(milliseconds{most}), format_duration(milliseconds{submit.timeout_ms()}));
}

// A job that runs on a drained node goes on, so the jobs that its script starts may use that node: those of `inside`.
Result<void> check_node(const NodeView& view, const protocol::Submit& submit, const Offers& inside) {
  const bool is_down = view.info.state() == protocol::NodeInfo::DOWN;
  if (view.is_up() || (!is_down && std::ranges::count(inside, view.info.name(), &NodeOffer::name) > 0))
    return check_terms(view, submit);
  return Error{fmt::format("node {} is {}: {}", view.info.name(), is_down ? "down" : "drained", view.info.reason()),
               nodes_are_away};
}

Result<Offers> named_offers(const ClusterView& cluster, const protocol::Record& record,
                            const std::vector<HostEntry>& named, const Offers& inside) {
  const ByName views = by_name(cluster);
  Offers offers;
  for (const HostEntry& host : named) {
    if (!views.contains(host.name)) return make_error("the nodes setting no longer lists {}", host.name);
    const NodeView& view = *views.at(host.name);
    if (Result<void> usable = check_node(view, record.submit(), inside); !usable) return usable.error();
    offers.emplace_back(offer_of(view, record)).stated_ranks = host.slots;
    offers.back().max_ranks = host.max_slots;
  }
  return offers;
}

struct OpenOffers {
  Offers offers;  // the submitting node's first
  Error obstacle{"each has slots = 0"};
};

OpenOffers open_offers(const ClusterView& cluster, const protocol::Record& record, const Offers& inside = {}) {
  const Names excluded = names_of(record.submit().excluded());
  const Names wanted = names_of(record.submit().hosts());
  OpenOffers open;
  for (const NodeView& view : cluster) {
    const std::string& name = view.info.name();
    if (!wanted.empty() && !wanted.contains(name)) continue;
    Result<void> usable = check_node(view, record.submit(), inside);
    if (usable && view.info.slots() == 0) continue;
    if (lacks_gpus(view, record))
      usable = too_few_gpus(record.submit().gpus_per_rank(), fmt::format("node {} offers {}", name, view.terms.gpus()));
    if (usable && excluded.contains(name)) usable = make_error("node {} is excluded", name);
    if (usable) {
      open.offers.insert(name == record.part().job().submit_node() ? open.offers.begin() : open.offers.end(),
                         offer_of(view, record));
    } else if (open.obstacle.error_number() != nodes_are_away) {
      open.obstacle = usable.error();
    }
  }
  return open;
}

std::uint64_t room_on_cores(const NodeOffer& offer, const protocol::Submit& submit) {
  const std::uint64_t free = offer.slots - std::min<std::uint64_t>(offer.used_slots, offer.slots);
  const std::uint64_t ranks = free / std::max(submit.cores_per_rank(), 1U);
  if (submit.per_node() == 0) return ranks;
  return ranks >= submit.per_node() ? submit.per_node() : 0;
}

// Ranks that would share a GPU have no room, unless --per-node leaves them no choice.
std::uint64_t room_in(const NodeOffer& offer, const protocol::Submit& submit) {
  const std::uint64_t ranks = room_on_cores(offer, submit);
  if (submit.gpus_per_rank() == 0) return ranks;
  const std::uint64_t free = offer.gpus - std::min<std::uint64_t>(offer.used_gpus, offer.gpus);
  const std::uint64_t unshared = free / submit.gpus_per_rank();
  if (submit.per_node() == 0) return std::min(ranks, unshared);
  return unshared >= ranks || (unshared > 0 && offer.used_gpus == 0) ? ranks : 0;
}

bool fits(const protocol::Submit& submit, const Offers& offers, decltype(room_in)* room_of = room_in) {
  std::uint64_t room = 0;
  for (const NodeOffer& offer : offers) room += room_of(offer, submit);
  return room >= std::max(submit.ranks(), 1U);
}

// A job that will wait for whole cores must not be piled on the nodes that happen to be free now. It is laid out as on
// an empty cluster, on the least used nodes first.
void look_past_running_jobs(Offers& offers) {
  std::stable_sort(offers.begin(), offers.end(), is_less_used);
  for (NodeOffer& offer : offers) offer.used_slots = offer.used_gpus = 0;
}

// The slots of a running job, this node's first, and what the jobs inside it use of them. Only the node that leads a
// job knows its other nodes.
Offers offers_inside(const Node& node, const protocol::Record& record) {
  const std::shared_ptr<Job> outer = node.jobs.find(record.part().outer_job());
  if (!outer) return {};
  std::map<std::string, std::uint64_t> used;
  for (const auto& [id, job] : node.jobs.live()) {
    if (job->record().part().outer_job() != outer->id() || job->has_ended()) continue;
    for (const protocol::JobNode& member : job->info().nodes())
      used[member.name()] += slots_for(job->record(), member.ranks());
  }
  const std::string& own_name = node.settings().name;
  Offers offers;
  const auto add = [&](const std::string& name, std::uint32_t ranks) {
    offers.push_back({name, static_cast<std::uint32_t>(slots_for(outer->record(), ranks)), used[name]});
  };
  if (const std::uint32_t ranks = outer->record().part().ranks(); ranks > 0) add(own_name, ranks);
  for (const protocol::JobNode& member : outer->info().nodes()) {
    if (member.name() != own_name) add(member.name(), member.ranks());
  }
  return offers;
}

// An inner job would rather share the outer one's GPUs than go elsewhere.
std::uint64_t room_inside(const NodeOffer& offer, const protocol::Submit& submit) {
  return offer.gpus < submit.gpus_per_rank() ? 0 : room_on_cores(offer, submit);
}

bool has_named_hosts(const protocol::Record& record) { return !record.submit().hosts().empty() && !record.movable(); }

Result<Offers> offers_for(const Node& node, const ClusterView& cluster, const protocol::Record& record) {
  const protocol::Submit& submit = record.submit();
  Offers inside = offers_inside(node, record);
  if (has_named_hosts(record)) return named_offers(cluster, record, entries_of(submit.hosts()), inside);
  if (submit.this_node_only()) return named_offers(cluster, record, {{node.settings().name}}, inside);

  const ByName views = by_name(cluster);
  for (NodeOffer& offer : inside) {
    if (views.contains(offer.name)) offer.gpus = offer_of(*views.at(offer.name), record).gpus;
  }
  const auto is_contended = [&](const NodeOffer& offer) {
    return views.contains(offer.name) && views.at(offer.name)->load.contended;
  };
  // On other nodes it might queue behind a job that waits for the outer one.
  if (submit.per_node() == 0 && submit.excluded().empty() && fits(submit, inside, room_inside) &&
      std::ranges::any_of(inside, is_contended))
    return inside;
  auto [offers, obstacle] = open_offers(cluster, record, inside);
  if (offers.empty()) return Error{"no node can run ranks; " + obstacle.message(), obstacle.error_number()};
  if (!fits(submit, offers) && (submit.dedicated() || std::ranges::any_of(offers, is_contended)))
    look_past_running_jobs(offers);
  if (submit.ranks() > 0 && submit.per_node() > 0 && fits(submit, offers))
    std::erase_if(offers, [&](const NodeOffer& offer) { return room_in(offer, submit) == 0; });
  if (submit.dedicated() && !fits(submit, offers, room_on_cores) && obstacle.error_number() == nodes_are_away)
    return obstacle.context("the nodes that are up have too few cores");
  return offers;
}

void add_node(const protocol::JobNode& member, const NodeView& view, protocol::Record& record) {
  protocol::Part& part = *record.mutable_part();
  protocol::JobInfo& job = *part.mutable_job();
  *job.add_nodes() = member;
  job.set_ranks(job.ranks() + member.ranks());
  if (view.load.contended) record.set_held(true);
  if (const std::uint64_t most = view.terms.max_timeout_ms();
      most != 0 && (job.timeout_ms() == 0 || most < job.timeout_ms()))
    job.set_timeout_ms(most);
  if (member.name() != job.submit_node()) return;
  part.set_ranks(member.ranks());
  *part.mutable_cpus() = record.submit().confinement().cpus();
}

}  // namespace

Result<void> place(const Node& node, const ClusterView& cluster, protocol::Record& record) {
  const protocol::Submit& submit = record.submit();
  const Result<Offers> offers = offers_for(node, cluster, record);
  if (!offers) return offers.error();
  Result<Layout> layout = lay_out(submit, *offers, has_named_hosts(record) || submit.this_node_only());
  if (!layout) return layout.error();
  *record.mutable_layout() = std::move(layout->assignment);

  protocol::Part& part = *record.mutable_part();
  part.set_attempt(part.attempt() + 1);
  part.mutable_job()->set_ranks(0);
  part.mutable_job()->set_timeout_ms(submit.timeout_ms());
  part.set_cores_per_rank(layout->cores_per_rank);
  if (submit.has_pinning()) *part.mutable_pinning() = std::move(layout->pinning);
  if (submit.dedicated() || submit.lost_race()) record.set_held(true);
  const ByName views = by_name(cluster);
  const NodeView unlisted;
  for (const protocol::JobNode& member : layout->nodes)
    add_node(member, views.contains(member.name()) ? *views.at(member.name()) : unlisted, record);
  const Addresses addresses = has_named_hosts(record) ? addresses_of(node) : Addresses{};
  for (protocol::Offer& offer : *record.mutable_layout()->mutable_offers()) {
    if (addresses.contains(offer.name())) offer.set_address(std::string{addresses.at(offer.name())});
  }
  const auto members = static_cast<std::uint32_t>(part.job().nodes_size() - (part.ranks() > 0 ? 1 : 0));
  const bool is_wide =
      members > node.settings().tree_width && !record.outlives_losses();  // a head takes its branch along
  part.set_tree_width(is_wide ? node.settings().tree_width : 0);
  return {};
}

void unplace(protocol::Record& record, ClusterView& cluster) {
  const protocol::Part& part = record.part();
  std::map<std::string_view, std::uint32_t> ranks;
  for (const protocol::JobNode& member : part.job().nodes()) ranks[member.name()] = member.ranks();
  for (NodeView& view : cluster) {
    const auto own = ranks.find(view.info.name());
    if (own == ranks.end()) continue;
    view.load.slots -= slots_for(record, own->second);
    view.load.slots_of_user[record.account().uid()] -= slots_for(record, own->second);
    view.load.gpus -= gpus_for(record, own->second);
  }
  clear_placement(record);
}

void clear_placement(protocol::Record& record) {
  protocol::Part& part = *record.mutable_part();
  part.mutable_job()->clear_nodes();
  part.clear_ranks();
  part.clear_cpus();
  record.clear_layout();
}

// A node that the job has no ranks on must be able to start a member, which the one that took the job cannot.
protocol::Offers offers_to_grow(const Node& node, const ClusterView& cluster, const protocol::Record& record) {
  const protocol::JobInfo& job = record.part().job();
  std::map<std::string_view, std::uint32_t> own_ranks;
  for (const protocol::JobNode& member : job.nodes()) own_ranks[member.name()] = member.ranks();
  const Addresses addresses = addresses_of(node);
  protocol::Offers offers;
  for (const NodeView& view : cluster) {
    const std::string& name = view.info.name();
    const bool is_own = own_ranks.contains(name);
    if (!is_own && (!view.is_up() || view.info.slots() == 0 || name == job.submit_node() || lacks_gpus(view, record)))
      continue;
    const NodeOffer slots = offer_of(view, record);
    const bool may_take_more = !is_own || (!job.dedicated() && !view.load.contended);
    const Spread spread{.cores_per_rank = record.part().cores_per_rank(), .gpus_per_rank = job.gpus_per_rank()};
    const std::uint32_t more = may_take_more ? capacity(spread, slots) : 0;
    protocol::Offer& offer = *offers.add_offers();
    offer.set_name(name);
    offer.set_room(more + (is_own ? own_ranks[name] : 0));
    if (addresses.contains(name)) offer.set_address(std::string{addresses.at(name)});
  }
  return offers;
}

bool fits_free_slots(const ClusterView& cluster, const protocol::Record& record) {
  return fits(record.submit(), open_offers(cluster, record).offers);
}

bool fits_where_it_is(const ClusterView& cluster, const protocol::Record& record) {
  const ByName views = by_name(cluster);
  return std::ranges::all_of(record.part().job().nodes(), [&](const protocol::JobNode& member) {
    if (!views.contains(member.name()) || !views.at(member.name())->is_up()) return false;
    const NodeOffer offer = offer_of(*views.at(member.name()), record);
    return offer.used_slots <= offer.slots &&
           offer.used_gpus <= std::max<std::uint64_t>(offer.gpus, gpus_for(record, member.ranks()));
  });
}

}  // namespace mpid

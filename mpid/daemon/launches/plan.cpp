#include "mpid/daemon/launches/plan.hpp"

#include <sys/random.h>
#include <sys/resource.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/tree/job_tree.hpp"
#include "mpid/placement/nodes.hpp"
#include "mpid/protocol/job_settings.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t max_timeout_ms = std::uint64_t{3660} * 24 * 3600 * 1000;
constexpr std::size_t max_confinement_bytes = 32 << 10;

Result<void> check_ranges(const protocol::Submit& submit) {
  if (submit.name().size() > max_name_bytes) return make_error("a job's name has at most {} bytes", max_name_bytes);
  if (submit.binding() > static_cast<std::uint32_t>(Binding::none) || submit.timeout_ms() > max_timeout_ms) {
    return Error{"mpid does not know the job's binding, or its timeout is past ten years"};
  }
  const protocol::Confinement& confinement = submit.confinement();
  if (confinement.ByteSizeLong() > max_confinement_bytes || !std::ranges::is_sorted(confinement.cpus())) {
    return Error{"the request is malformed"};
  }
  return {};
}

Result<JobSettings> settings_of(const Node& node, const protocol::Submit& submit) {
  std::vector<SettingValue> values = node.configuration.job_values();
  // Only `grace` is read: mpid needs no other setting, and a later mpictl may know more of them.
  for (const protocol::JobSetting& setting : submit.settings()) {
    if (setting.key() == "grace") values.push_back({setting.key(), setting.text(), printable(setting.origin())});
  }
  return job_settings_from(values);
}

Result<std::vector<NodeOffer>> named_offers(const protocol::NodeList& nodes, const std::vector<HostEntry>& named) {
  std::map<std::string_view, const protocol::NodeInfo*> by_name;
  for (const protocol::NodeInfo& info : nodes.nodes()) by_name[info.name()] = &info;
  std::vector<NodeOffer> offers;
  for (const HostEntry& host : named) {
    if (!by_name.contains(host.name)) return make_error("the nodes setting no longer lists {}", host.name);
    const protocol::NodeInfo& info = *by_name[host.name];
    if (info.state() != protocol::NodeInfo::UP) {
      return make_error("node {} is {}: {}", host.name, info.state() == protocol::NodeInfo::DOWN ? "down" : "drained",
                        info.reason());
    }
    offers.push_back({host.name, info.slots(), info.used_slots(), host.slots});
  }
  return offers;
}

Result<std::vector<NodeOffer>> open_offers(const protocol::NodeList& nodes, const std::string& own_name) {
  std::vector<NodeOffer> offers;
  std::string obstacle = "each has slots = 0";
  for (const protocol::NodeInfo& info : nodes.nodes()) {
    if (info.state() != protocol::NodeInfo::UP) {
      obstacle = fmt::format("node {} is {}: {}", info.name(),
                             info.state() == protocol::NodeInfo::DOWN ? "down" : "drained", info.reason());
    } else if (info.slots() > 0) {
      offers.insert(info.name() == own_name ? offers.begin() : offers.end(),
                    {info.name(), info.slots(), info.used_slots()});
    }
  }
  if (offers.empty()) return make_error("no node can run ranks; {}", obstacle);
  return offers;
}

bool fits(const protocol::Submit& submit, const std::vector<NodeOffer>& offers) {
  const std::uint32_t cores_per_rank = std::max(submit.cores_per_rank(), 1U);
  std::uint64_t room = 0;
  for (const NodeOffer& offer : offers) {
    room += (offer.slots - std::min<std::uint64_t>(offer.used_slots, offer.slots)) / cores_per_rank;
  }
  return room >= std::max(submit.ranks(), 1U);
}

// A job that will wait for whole cores must not be piled on the nodes that happen to be free now. If it does not fit
// the free slots, it is laid out as on an empty cluster, on the least used nodes first.
void look_past_running_jobs(const protocol::Submit& submit, std::vector<NodeOffer>& offers) {
  if (fits(submit, offers)) return;
  std::stable_sort(offers.begin(), offers.end(), [](const NodeOffer& a, const NodeOffer& b) {
    return a.used_slots * b.slots < b.used_slots * a.slots;
  });
  for (NodeOffer& offer : offers) offer.used_slots = 0;
}

// The caller's claim needs no proof, since only a job of the same user is accepted.
const Job* outer_job_of(const Node& node, const protocol::Submit& submit, const protocol::Account& account) {
  const std::shared_ptr<Job> job = node.jobs.find(submit.outer_job());
  return job && !job->has_ended() && job->info().uid() == account.uid() ? job.get() : nullptr;
}

std::uint32_t slots_of(const Job& job, std::uint32_t ranks) {
  return static_cast<std::uint32_t>(CoreRequest{ranks, job.record().part().cores_per_rank()}.slots());
}

// The slots of a running job, this node's first, and what the jobs inside it use of them. Only the node that took a job
// knows its other nodes.
std::vector<NodeOffer> offers_inside(const Node& node, const Job& outer) {
  std::map<std::string, std::uint64_t> used;
  for (const auto& [id, job] : node.jobs.live()) {
    if (job->record().part().outer_job() != outer.id() || job->has_ended()) continue;
    for (const protocol::JobNode& member : job->info().nodes()) used[member.name()] += slots_of(*job, member.ranks());
  }
  const std::string& own_name = node.settings().name;
  std::vector<NodeOffer> offers;
  if (const std::uint32_t ranks = outer.record().part().ranks(); ranks > 0)
    offers.push_back({own_name, slots_of(outer, ranks), used[own_name]});
  for (const protocol::JobNode& member : outer.info().nodes()) {
    if (member.name() != own_name)
      offers.push_back({member.name(), slots_of(outer, member.ranks()), used[member.name()]});
  }
  return offers;
}

// A job that runs on a drained node goes on, so the jobs that its script starts may use that node.
void undrain(const std::vector<NodeOffer>& offers, protocol::NodeList& nodes) {
  std::set<std::string_view> names;
  for (const NodeOffer& offer : offers) names.insert(offer.name);
  for (protocol::NodeInfo& info : *nodes.mutable_nodes()) {
    if (info.state() == protocol::NodeInfo::DRAINED && names.contains(info.name()))
      info.set_state(protocol::NodeInfo::UP);
  }
}

using Names = std::set<std::string>;

Names contended_among(const protocol::NodeList& nodes) {
  Names names;
  for (const protocol::NodeInfo& info : nodes.nodes()) {
    if (info.contended()) names.insert(info.name());
  }
  return names;
}

Result<std::vector<NodeOffer>> offers_for(const Node& node, const protocol::Submit& submit,
                                          const std::vector<HostEntry>& named, const Job* outer,
                                          protocol::NodeList nodes, const Names& contended) {
  const std::vector<NodeOffer> inside = outer ? offers_inside(node, *outer) : std::vector<NodeOffer>{};
  undrain(inside, nodes);
  if (!named.empty()) return named_offers(nodes, named);
  if (submit.this_node_only()) return named_offers(nodes, {{node.settings().name}});
  const auto is_contended = [&](const NodeOffer& offer) { return contended.contains(offer.name); };
  // On other nodes it might queue behind a job that waits for the outer one.
  if (submit.per_node() == 0 && fits(submit, inside) && std::ranges::any_of(inside, is_contended)) return inside;
  Result<std::vector<NodeOffer>> offers = open_offers(nodes, node.settings().name);
  if (offers && (submit.dedicated() || std::any_of(offers->begin(), offers->end(), is_contended))) {
    look_past_running_jobs(submit, *offers);
  }
  return offers;
}

protocol::JobInfo describe(const Node& node, const protocol::Submit& submit, const protocol::Account& account) {
  protocol::JobInfo job;
  job.set_id(node.jobs.next_id());
  job.set_uid(account.uid());
  job.set_user(account.name());
  job.set_name(submit.name());
  job.set_command(submit.command().size() <= max_command_bytes ? submit.command()
                                                               : submit.command().substr(0, max_command_bytes) + "...");
  job.set_submit_node(node.settings().name);
  job.set_submitted_ms(wall_clock_ms());
  job.set_timeout_ms(submit.timeout_ms());
  job.set_memory_bytes(submit.memory_bytes());
  job.set_dedicated(submit.dedicated());
  return job;
}

void lay_out(const Node& node, const protocol::Submit& submit, const std::vector<NodeOffer>& offers,
             const std::vector<std::uint32_t>& counts, Plan& plan) {
  protocol::Part& part = *plan.record.mutable_part();
  std::vector<std::uint32_t> used_counts;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const NodeOffer& offer = offers[index];
    if (counts[index] == 0) continue;
    used_counts.push_back(counts[index]);
    protocol::JobNode& member = *part.mutable_job()->add_nodes();
    member.set_name(offer.name);
    member.set_ranks(counts[index]);
    if (offer.name == node.settings().name) part.set_ranks(counts[index]);
    plan.assignment.add_nodes(offer.name);
    plan.assignment.set_universe_size(plan.assignment.universe_size() + offer.slots);
  }
  const std::vector<std::uint32_t> node_of_rank = node_of_each_rank(used_counts, submit.cyclic());
  plan.assignment.mutable_node_of_rank()->Add(node_of_rank.begin(), node_of_rank.end());
  part.mutable_job()->set_ranks(static_cast<std::uint32_t>(node_of_rank.size()));
  const std::size_t members = used_counts.size() - (part.ranks() > 0 ? 1 : 0);
  if (members > node.settings().tree_width) part.set_tree_width(node.settings().tree_width);
  *plan.assignment.mutable_behind() = members_of(part);
}

// A lead without ranks does almost none of the user's work, and must not be killed by the limits of a login node. It
// does write the job's output.
void confine(const protocol::Confinement& confinement, Plan& plan) {
  protocol::Part& part = *plan.record.mutable_part();
  if (part.ranks() > 0) {
    *plan.assignment.mutable_confinement() = confinement;
    *part.mutable_cpus() = confinement.cpus();
    return;
  }
  for (const protocol::HardLimit& limit : confinement.limits()) {
    if (limit.resource() == RLIMIT_FSIZE) *plan.assignment.mutable_confinement()->add_limits() = limit;
  }
}

Result<void> add_lead_details(const Node& node, Plan& plan) {
  plan.assignment.set_job(plan.record.part().job().id());
  plan.assignment.set_rank_address(node.mesh.own_address());
  plan.assignment.set_listen_address(node.mesh.listen_address());
  add_settings(node.configuration.job_values(), *plan.assignment.mutable_settings());
  if (node.mesh.nodes().size() == 1) return {};
  std::string key(tls_key_bytes, '\0');
  if (::getrandom(key.data(), key.size(), 0) < 0) return errno_error("make the job's key");
  plan.assignment.set_job_key(key);
  plan.record.mutable_part()->mutable_lead()->set_job_key(key);
  return {};
}

}  // namespace

Result<std::vector<HostEntry>> named_nodes(const Node& node,
                                           const google::protobuf::RepeatedPtrField<protocol::Host>& hosts) {
  std::vector<HostEntry> entries;
  for (const protocol::Host& host : hosts) entries.push_back({host.name(), host.slots()});
  if (entries.empty()) return entries;
  return resolve_hosts(entries, node.settings(), node.configuration.groups);
}

Result<Plan> plan_job(const Node& node, const protocol::Submit& submit, const std::vector<HostEntry>& named,
                      const protocol::Account& account) {
  if (Result<void> sound = check_ranges(submit); !sound) return sound.error();
  const Result<JobSettings> settings = settings_of(node, submit);
  if (!settings) return settings.error();
  const Job* outer = outer_job_of(node, submit, account);
  protocol::NodeList nodes = node.list_nodes();
  const Names contended = contended_among(nodes);
  const Result<std::vector<NodeOffer>> offers = offers_for(node, submit, named, outer, std::move(nodes), contended);
  if (!offers) return offers.error();
  const Spread spread{submit.ranks(), submit.per_node(), submit.cores_per_rank(), submit.cyclic(), !named.empty()};
  const Result<std::vector<std::uint32_t>> counts = place_ranks(spread, *offers);
  if (!counts) return counts.error();

  Plan plan;
  *plan.record.mutable_account() = account;
  protocol::Part& part = *plan.record.mutable_part();
  *part.mutable_job() = describe(node, submit, account);
  part.set_cores_per_rank(submit.cores_per_rank());
  part.set_binding(submit.binding());
  part.set_grace_ms(std::min(settings->grace, node.configuration.settings.longest_grace()).count());
  if (outer != nullptr) part.set_outer_job(outer->id());
  lay_out(node, submit, *offers, *counts, plan);
  const auto is_contended = [&](const std::string& name) { return contended.contains(name); };
  plan.record.set_held(submit.dedicated() || submit.lost_race() ||
                       std::ranges::any_of(plan.assignment.nodes(), is_contended));
  if (submit.has_confinement()) confine(submit.confinement(), plan);
  if (Result<void> added = add_lead_details(node, plan); !added) return added.error();
  return plan;
}

}  // namespace mpid

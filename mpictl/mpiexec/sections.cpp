#include "mpictl/mpiexec/sections.hpp"

#include <map>
#include <set>

#include "mpictl/mpiexec/rankfile.hpp"
#include "mpictl/slurm/allocation.hpp"
#include "mpictl/submit/batch_hosts.hpp"
#include "mpid/base/host_names.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using Entries = std::vector<HostEntry>;

struct HostList {
  Entries hosts;  // none: Slurm's allocation, or this node
  bool in_order = false;
};

// "+n2" is the third of the hosts that the job has otherwise.
class RelativeNames {
 public:
  explicit RelativeNames(const Entries& hosts) {
    std::set<std::string_view> seen;
    for (const HostEntry& host : hosts) {
      if (seen.insert(host.name).second) names_.push_back(host.name);
    }
  }

  Result<std::string> find(std::string_view name) {
    if (!name.starts_with('+')) return std::string{name};
    if (!lowercase(name).starts_with("+n")) return make_error("{} is not a relative name such as +n0", in_quotes(name));
    if (names_.empty()) {
      const Result<Allocation> allocation = own_slurm_job() ? read_allocation() : Allocation{};
      if (!allocation) return allocation.error();
      for (const Allocation::Node& node : allocation->nodes) names_.push_back(lowercase(node.name));
      if (names_.empty()) names_.emplace_back("localhost");
    }
    const Result<std::uint64_t> index = parse_number(name.substr(2), 0, names_.size() - 1);
    if (!index) return index.error().context("the host {}", in_quotes(name));
    return names_[*index];
  }

 private:
  std::vector<std::string> names_;
};

std::string_view short_name(std::string_view host) {
  const std::vector<std::string_view> shorter = shorter_names(host);
  return shorter.empty() ? host : shorter.back();
}

// Beside a hostfile, a bare name keeps the slots that it has there.
Result<Entries> read_list(const std::string& text, const Entries& others, bool picks_from_file) {
  RelativeNames relative{others};
  std::vector<std::string> items;
  for (const std::string_view item : split_host_list(text)) {
    const std::size_t colon = item.starts_with('+') ? std::min(item.find(':'), item.size()) : item.size();
    const Result<std::string> name = relative.find(item.substr(0, colon));
    if (!name) return name.error();
    items.push_back(*name + std::string{item.substr(colon)});
  }
  const Result<Entries> named = parse_host_list(join(items, ","));
  if (!named) return named;
  std::multimap<std::string_view, const HostEntry*> lines;
  for (const HostEntry& line : picks_from_file ? others : std::span<const HostEntry>{})
    lines.emplace(short_name(line.name), &line);
  Entries hosts;
  for (const HostEntry& host : *named) {
    const auto [first, end] = lines.equal_range(short_name(host.name));
    if (host.slots > 0 || first == end) {
      hosts.push_back({host.name, std::max(host.slots, host.name.starts_with('@') ? 0U : 1U)});
      continue;
    }
    for (auto line = first; line != end; ++line) hosts.push_back(*line->second);
    lines.erase(first, end);
  }
  return hosts;
}

Result<HostList> list_of_job(const Translation& translation) {
  const ProgramFlags& first = translation.programs[0];
  Result<Entries> hosts = first.hostfile              ? read_hostfile(*first.hostfile)
                          : translation.job.no_daemon ? Entries{}
                                                      : batch_hosts();
  if (hosts && hosts->empty() && translation.default_hostfile && !own_slurm_job())
    hosts = read_hostfile(*translation.default_hostfile);
  if (!hosts) return hosts.error();
  return HostList{*hosts, first.hostfile && first.is_hydras};
}

// `shared` is the list of the programs that have none of their own.
Result<HostList> list_of_program(const ProgramFlags& flags, bool is_first, const HostList& shared,
                                 bool shared_is_file) {
  HostList list = shared;
  if (flags.hostfile && !is_first) {
    const Result<Entries> hosts = read_hostfile(*flags.hostfile);
    if (!hosts) return hosts.error();
    list = {*hosts, flags.is_hydras};
  }
  if (!flags.hosts) return list;
  const Result<Entries> hosts =
      read_list(*flags.hosts, list.hosts, (flags.hostfile || shared_is_file) && !flags.is_hydras);
  if (!hosts) return hosts.error().context("-host");
  return HostList{*hosts, flags.is_hydras};
}

Result<protocol::Section> section_of(HostList list, const ProgramFlags& counting, const Policy& policy) {
  const protocol::Submit& placement = policy.placement;
  protocol::Section section;
  if (counting.per_node) {
    const Result<std::uint64_t> count = parse_number(*counting.per_node, 1, max_node_ranks);
    if (!count) return count.error().context("the ranks on each node");
    section.set_per_node(static_cast<std::uint32_t>(*count));
  }
  for (HostEntry& host : policy.is_sequential ? list.hosts : std::span<HostEntry>{}) host.slots = 1;
  if (list.in_order || policy.is_sequential) list.hosts = one_slot_each(list.hosts);
  // Open MPI's policies deal ranks to the nodes of a list, whatever its order.
  const bool deals = placement.mapping() != protocol::BY_SLOT || placement.ranking() != protocol::BY_SLOT ||
                     placement.pinning().per_domain() > 0;
  section.set_in_order(policy.is_sequential || (!deals && (counting.per_node ? counting.starts_again : list.in_order)));
  *section.mutable_hosts() = compressed(list.hosts);
  return section;
}

Result<void> follow_rankfile(const Translation& translation, const HostList& list, protocol::Submit& placement) {
  const Result<std::vector<RankPlace>> places = read_rankfile(*translation.rankfile, translation.rankfile_is_physical);
  if (!places) return places.error();
  if (placement.ranks() > places->size())
    return make_error("{}: it has no line for rank {}", printable(*translation.rankfile), places->size());
  RelativeNames relative{list.hosts};
  protocol::Pinning& pinning = *placement.mutable_pinning();
  pinning.clear_lists();
  pinning.set_lists_are_by_rank(true);
  Entries hosts;
  for (const RankPlace& place : std::span{*places}.first(placement.ranks() > 0 ? placement.ranks() : places->size())) {
    const Result<std::string> name = relative.find(place.host);
    if (!name) return name.error().context("{}", printable(*translation.rankfile));
    hosts.push_back({*name});
    *pinning.add_lists() = place.cpus;
  }
  protocol::Section& section = *placement.add_sections();
  section.set_ranks(placement.ranks());
  section.set_in_order(true);
  *section.mutable_hosts() = hosts_of(one_slot_each(hosts));
  return {};
}

// Sections with the same list take its slots one after the other, and neighbours are dealt as one.
void append(protocol::Section section, std::uint32_t ranks, std::map<std::string, int>& latest_with,
            protocol::Submit& placement) {
  const auto [latest, is_new] = latest_with.try_emplace(section.SerializeAsString(), placement.sections_size());
  if (!is_new) {
    protocol::Section& earlier = *placement.mutable_sections(latest->second);
    if (latest->second + 1 == placement.sections_size()) return earlier.set_ranks(earlier.ranks() + ranks);
    section.set_taken(earlier.taken() + earlier.ranks());
    latest->second = placement.sections_size();
  }
  section.set_ranks(ranks);
  *placement.add_sections() = std::move(section);
}

// A rank that has several CPUs in a list must be counted with as many.
void count_listed_cpus(protocol::Submit& placement) {
  for (const protocol::NamedCpus& list : placement.pinning().lists()) {
    std::uint32_t cpus = 0;
    for (const protocol::NamedCpus::Group& group : list.groups()) cpus += group.numbers_size();
    const bool are_cores = list.numbering() != protocol::NamedCpus::KERNEL && !placement.pinning().threads_are_cpus();
    if (are_cores && cpus > 1) placement.set_cores_per_rank(std::max(placement.cores_per_rank(), cpus));
  }
}

}  // namespace

Result<void> add_sections(const Translation& translation, const Policy& policy, JobRequest& request) {
  protocol::Submit& placement = request.placement;
  if (translation.avoids_this_node) {
    placement.add_excluded()->set_name("localhost");
    placement.set_this_node_only(false);
  }
  Result<HostList> shared = list_of_job(translation);
  if (!shared) return shared.error();
  const ProgramFlags& first = translation.programs[0];
  std::map<std::string, int> latest_with;
  for (std::size_t program = 0; program < translation.programs.size(); ++program) {
    const ProgramFlags& flags = translation.programs[program];
    const Result<HostList> list = list_of_program(flags, program == 0, *shared, first.hostfile.has_value());
    if (!list) return list.error();
    if (translation.rankfile) {
      const Result<void> followed = follow_rankfile(translation, *list, placement);
      count_listed_cpus(placement);
      return followed;
    }
    if (program == 0 && (flags.is_hydras || shared->hosts.empty())) shared = *list;
    if (flags.per_node && translation.programs.size() > 1 && !translation.job.programs[program].ranks)
      return Error{"among several programs, one that states its ranks on each node needs -n too"};
    Result<protocol::Section> section = section_of(*list, flags.per_node ? flags : first, policy);
    if (!section) return section.error();
    append(std::move(*section), request.submission.programs(static_cast<int>(program)).ranks(), latest_with, placement);
  }
  if (policy.is_sequential) placement.set_keeps_to_slots(true);
  if (placement.sections_size() > 1 || placement.sections(0).in_order()) return {};
  *placement.mutable_hosts() = placement.sections(0).hosts();
  placement.set_per_node(placement.sections(0).per_node());
  placement.clear_sections();
  return {};
}

}  // namespace mpid

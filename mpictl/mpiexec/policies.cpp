#include "mpictl/mpiexec/policies.hpp"

#include <tuple>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/placement/cores.hpp"
#include "mpid/placement/nodes.hpp"

namespace mpid {
namespace {

using protocol::Domain;
using protocol::NamedCpus;

constexpr const char* levels = "hwthread, core, l1cache, l2cache, l3cache, numa or socket";

struct Item {
  std::string name;  // in lower case
  std::string value;
};

// "socket:PE=2,SPAN". The first is empty if the policy starts with a colon.
std::vector<Item> items_of(std::string_view policy) {
  std::vector<Item> items(policy.starts_with(':') ? 1 : 0);
  for (const std::string_view part : split(policy, ":")) {
    const std::string lower = lowercase(part);
    const bool has_commas_of_its_own = lower.starts_with("pe-list=") || lower.starts_with("file=");
    for (const std::string_view item : split(part, has_commas_of_its_own ? "" : ",")) {
      const std::size_t equals = std::min(item.find('='), item.size());
      items.push_back({lowercase(item.substr(0, equals)), std::string{item.substr(std::min(equals + 1, item.size()))}});
    }
  }
  if (items.empty()) items.emplace_back();
  return items;
}

bool is_number(std::string_view text) { return !text.empty() && text.find_first_not_of("0123456789") == text.npos; }

Result<void> set_objects(Domain& domain, std::string_view text) {
  const Result<std::uint64_t> count = parse_number(text, 1, max_cpu_number + 1);
  if (!count) return count.error();
  domain.set_objects(static_cast<std::uint32_t>(*count));
  return {};
}

class Reader {
 public:
  explicit Reader(Translation& translation) : translation_(translation) {}

  Result<Policy> read() {
    for (const auto& [flag, word, read_one] : {std::tuple{"-map-by", &translation_.map_by, &Reader::read_mapping},
                                               {"-rank-by", &translation_.rank_by, &Reader::read_ranking},
                                               {"-bind-to", &translation_.bind_to, &Reader::read_binding}}) {
      if (!*word) continue;
      if (const Result<void> done = (this->*read_one)(**word); !done)
        return done.error().context("{} {}", flag, in_quotes(**word));
    }
    if (const Result<void> done = read_cpu_set(); !done) return done.error().context("-cpu-set");
    if (const Result<void> done = read_cpus_per_rank(); !done) return done.error().context("the CPUs of each rank");
    // Open MPI 5, whose word this is, numbers a package's ranks before those of the next.
    if (says_package_ && !translation_.rank_by && placement().mapping() == protocol::BY_SLOT) fill();
    if (translation_.threads_are_cpus) pinning_.set_threads_are_cpus(true);
    if (pinning_.ByteSizeLong() > 0) *placement().mutable_pinning() = pinning_;
    placement().set_keeps_to_slots(translation_.keeps_to_slots);
    return policy_;
  }

 private:
  protocol::Submit& placement() { return policy_.placement; }

  void fill() {
    pinning_.set_rank_by(pinning_.map_by().level());
    pinning_.set_fills(true);
  }

  Result<void> read_mapping(const std::string& policy) {
    std::vector<Item> items = items_of(policy);
    auto modifier = items.begin() + 1;
    std::string object = items[0].name;
    if (object == "ppr") {
      if (items.size() < 3) return Error{"write it as in ppr:2:socket"};
      const Result<std::uint64_t> count = parse_number(items[1].name, 1, max_node_ranks);
      if (!count) return count.error();
      object = items[2].name;
      modifier += 2;
      const std::optional<Level> level = level_named(object);
      if (!level) return make_error("{} is not node, {}", in_quotes(object), levels);
      *level == Domain::MACHINE ? void(translation_.programs[0].per_node = items[1].name)
                                : pinning_.set_per_domain(static_cast<std::uint32_t>(*count));
      if (*level == Domain::MACHINE) translation_.programs[0].starts_again = false;
    } else if (object == "node") {
      placement().set_mapping(protocol::BY_NODE);
    } else if (is_one_of(object, {"seq", "sequential"})) {
      policy_.is_sequential = true;
    } else if (object == "pe-list") {
      --modifier;
    } else if (!is_one_of(object, {"", "slot", "rankfile"}) && !level_named(object)) {
      return make_error("it is not slot, node, seq, rankfile, ppr, pe-list, {}", levels);
    }
    if (const Level level = level_named(object).value_or(Domain::MACHINE); level != Domain::MACHINE)
      pinning_.mutable_map_by()->set_level(level);
    if (object == "hwthread") translation_.threads_are_cpus = true;
    says_package_ = object == "package";
    for (; modifier != items.end(); ++modifier) {
      if (Result<void> done = read_modifier(*modifier); !done) return done;
    }
    if (object == "rankfile" && !translation_.rankfile) return Error{"name the file, as in rankfile:file=ranks"};
    return {};
  }

  Result<void> read_modifier(const Item& item) {
    if (is_number(item.name) && pinning_.has_map_by()) return set_objects(*pinning_.mutable_map_by(), item.name);
    if (item.name == "pe") {
      translation_.job.cores_per_rank = item.value;
    } else if (item.name == "span") {
      placement().set_mapping(pinning_.has_map_by() ? protocol::BY_DOMAIN : protocol::BY_NODE);
    } else if (item.name == "pe-list") {
      translation_.cpu_set = item.value;
    } else if (item.name == "ordered") {
      is_ordered_ = true;
    } else if (item.name == "file") {
      (policy_.is_sequential ? translation_.programs[0].hostfile : translation_.rankfile) = item.value;
    } else if (is_one_of(item.name, {"oversubscribe", "nooversubscribe"})) {
      translation_.keeps_to_slots = item.name == "nooversubscribe";
    } else if (is_one_of(item.name, {"hwtcpus", "corecpus"})) {
      translation_.threads_are_cpus = item.name == "hwtcpus";
    } else if (item.name == "nolocal") {
      translation_.avoids_this_node = true;
    } else if (!is_one_of(item.name, {"inherit", "noinherit"})) {
      return make_error("{} is no modifier of it", in_quotes(item.name));
    }
    return {};
  }

  Result<void> read_ranking(const std::string& policy) {
    const std::vector<Item> items = items_of(policy);
    const std::string& object = items[0].name;
    const std::string modifier = items.size() > 1 ? items[1].name : "";
    const std::optional<Level> level = level_named(object);
    if (items.size() > 2 || !is_one_of(modifier, {"", "span", "fill"})) return Error{"its modifiers are span and fill"};
    if (!level && !is_one_of(object, {"slot", "fill", "span"}))
      return make_error("it is not slot, node, fill, span, {}", levels);
    placement().set_ranking(object == "node" ? protocol::BY_NODE : protocol::BY_SLOT);
    if (object == "fill") fill();
    if (object == "span" || (level && object != "node"))
      pinning_.set_rank_by(level.value_or(pinning_.map_by().level()));
    if (modifier == "fill") pinning_.set_fills(true);
    if (object != "span" && modifier != "span") return {};
    if (pinning_.map_by().level() > pinning_.rank_by())
      return Error{"span needs ranks that are mapped by that level or above"};
    placement().set_ranking(protocol::BY_DOMAIN);
    return {};
  }

  Result<void> read_binding(const std::string& policy) {
    if (lowercase(policy).starts_with("user:")) return read_user_binding(policy.substr(policy.find(':') + 1));
    const std::vector<Item> items = items_of(policy);
    const std::string& object = items[0].name;
    const std::optional<Level> level =
        object == "rr" ? Domain::THREAD : level_named(object == "slot" ? "core" : object);
    if (!level && !is_one_of(object, {"", "none", "cpu-list", "cpulist"}))
      return make_error("it is not none, rr, user, cpu-list, {}", levels);
    Domain domain;
    domain.set_level(level.value_or(Domain::MACHINE));
    for (const Item& item : std::span{items}.subspan(1)) {
      if (is_number(item.name) && level) {
        if (Result<void> done = set_objects(domain, item.name); !done) return done;
      } else if (item.name == "ordered") {
        is_ordered_ = true;
      } else if (item.name == "report") {
        translation_.job.report_bindings = true;
      } else if (!is_one_of(item.name, {"overload-allowed", "overload", "if-supported"})) {
        return make_error("{} is no modifier of it", in_quotes(item.name));
      }
    }
    if (object == "rr") pinning_.set_in_kernel_order(true);
    if (object == "package" && !translation_.map_by) {
      pinning_.mutable_map_by()->set_level(Domain::PACKAGE);
      says_package_ = true;
    }
    if (domain.level() >= Domain::CORE && domain.objects() > 0)
      translation_.job.cores_per_rank = std::to_string(domain.objects());
    if (domain.level() == Domain::CORE) {
      placement().set_binding(static_cast<std::uint32_t>(Binding::core));
    } else if (domain.level() != Domain::MACHINE) {
      *pinning_.mutable_bind_to() = domain;
    } else if (!object.empty() && !is_ordered_) {
      placement().set_binding(static_cast<std::uint32_t>(Binding::none));
    }
    return {};
  }

  // Hydra's "0+2,1+4,3" has the kernel's numbers for each rank of a node.
  Result<void> read_user_binding(const std::string& lists) {
    for (const std::string_view list : split(lists, ",")) {
      std::string text{list};
      std::ranges::replace(text, '+', ',');
      const Result<std::vector<std::uint32_t>> numbers = parse_ranges(text, max_cpu_number);
      if (!numbers) return numbers.error();
      *pinning_.add_lists() = name_cpus(NamedCpus::KERNEL, *numbers);
    }
    if (pinning_.lists().empty()) return Error{"the list is empty"};
    return {};
  }

  Result<void> read_cpu_set() {
    if (!translation_.cpu_set) return is_ordered_ ? Error{"\"ordered\" needs a list of CPUs"} : Result<void>{};
    const Result<std::vector<std::uint32_t>> numbers = parse_ranges(*translation_.cpu_set, max_cpu_number);
    if (!numbers) return numbers.error();
    *pinning_.mutable_allowed() = name_cpus(NamedCpus::LOGICAL, *numbers);
    for (std::size_t rank = 0; rank < numbers->size() && is_ordered_; ++rank)
      *pinning_.add_lists() = name_cpus(NamedCpus::LOGICAL, {(*numbers)[rank]});
    return {};
  }

  // PE=N binds a rank to so many, unless it is bound to something larger.
  Result<void> read_cpus_per_rank() {
    const bool is_bound_widely = pinning_.has_bind_to() && pinning_.bind_to().level() < Domain::CORE;
    if (!translation_.job.cores_per_rank || is_bound_widely) return {};
    const bool asks_for_cores = placement().binding() == static_cast<std::uint32_t>(Binding::core);
    if (!pinning_.has_bind_to())
      pinning_.mutable_bind_to()->set_level(translation_.threads_are_cpus && !asks_for_cores ? Domain::THREAD
                                                                                             : Domain::CORE);
    return set_objects(*pinning_.mutable_bind_to(), *translation_.job.cores_per_rank);
  }

  Translation& translation_;
  Policy policy_;
  protocol::Pinning pinning_;
  bool says_package_ = false;
  bool is_ordered_ = false;
};

}  // namespace

Result<Policy> read_policies(Translation& translation) { return Reader{translation}.read(); }

std::optional<Level> level_named(std::string_view name) {
  if (is_one_of(name, {"node", "machine", "board"})) return Domain::MACHINE;
  if (is_one_of(name, {"socket", "package", "sock", "skt"})) return Domain::PACKAGE;
  if (name == "numa") return Domain::NUMA;
  if (is_one_of(name, {"l3cache", "l3dcache", "l3ucache", "cache3", "cache"})) return Domain::L3;
  if (is_one_of(name, {"l2cache", "l2dcache", "l2ucache", "cache2"})) return Domain::L2;
  if (is_one_of(name, {"l1cache", "l1dcache", "l1ucache", "cache1"})) return Domain::L1;
  if (name == "core") return Domain::CORE;
  if (is_one_of(name, {"hwthread", "hwt"})) return Domain::THREAD;
  return std::nullopt;
}

protocol::NamedCpus name_cpus(NamedCpus::Numbering numbering, const std::vector<std::uint32_t>& numbers) {
  NamedCpus named;
  named.set_numbering(numbering);
  named.add_groups()->mutable_numbers()->Add(numbers.begin(), numbers.end());
  return named;
}

}  // namespace mpid

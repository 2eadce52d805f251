#include "mpictl/mpiexec/variables.hpp"

#include <cctype>
#include <cstdlib>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/placement/cores.hpp"

namespace mpid {
namespace {

using protocol::Domain;
using protocol::NamedCpus;
using protocol::Pinning;

// That of the first name which has one.
Word value_of(const Translation& translation, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* inherited = std::getenv(name);
    std::string_view value = inherited != nullptr ? inherited : "";
    for (const auto* entries : {&translation.job.environment, &translation.job.programs[0].environment}) {
      for (const std::string_view entry : *entries) {
        if (entry.substr(0, entry.find('=')) == name) value = entry.substr(entry.find('=') + 1);
      }
    }
    if (!trimmed(value).empty()) return std::string{trimmed(value)};
  }
  return std::nullopt;
}

Result<void> set_order(std::string_view order, Pinning& pinning) {
  if (is_one_of(order, {"bunch", "scatter"})) pinning.mutable_map_by()->set_level(Domain::PACKAGE);
  if (order == "bunch") {
    pinning.set_rank_by(Domain::PACKAGE);
    pinning.set_fills(true);
  } else if (order == "spread") {
    pinning.mutable_map_by()->set_level(Domain::CORE);
    pinning.mutable_map_by()->set_is_share(true);
  } else if (!is_one_of(order, {"scatter", "compact", "range"})) {
    return make_error("the order {} is not bunch, scatter, spread, compact or range", in_quotes(order));
  }
  return {};
}

// "[55,aa]": for each rank of a node, the kernel's mask in hexadecimal.
Result<void> read_masks(std::string_view masks, Pinning& pinning) {
  for (std::string_view mask : split(masks, "[], ")) {
    if (mask.starts_with("0x")) mask.remove_prefix(2);
    std::vector<std::uint32_t> cpus;
    const std::size_t bits = mask.find_first_not_of("0123456789abcdef") == mask.npos ? mask.size() * 4 : 0;
    for (std::uint32_t cpu = 0; cpu < bits; ++cpu) {
      const auto digit =
          static_cast<unsigned>(std::string_view{"0123456789abcdef"}.find(mask[mask.size() - 1 - cpu / 4]));
      if ((digit >> cpu % 4 & 1U) != 0) cpus.push_back(cpu);
    }
    if (cpus.empty()) return make_error("{} is not a mask of CPUs", in_quotes(mask));
    *pinning.add_lists() = name_cpus(NamedCpus::KERNEL, cpus);
  }
  return {};
}

struct Intel {
  Result<void> read_domain(std::string_view text) {
    if (text.starts_with('[')) return read_masks(text, pinning);
    const std::string_view size = text.substr(0, text.find(':'));
    const std::string_view layout = text.substr(std::min(size.size() + 1, text.size()));
    if (!is_one_of(layout, {"", "compact", "platform"}))
      return make_error("the layout {} is not compact or platform", in_quotes(layout));
    Domain& domain = *pinning.mutable_bind_to();
    domain.set_level(level_named(size).value_or(counts_cores ? Domain::CORE : Domain::THREAD));
    if (size == "auto") {
      domain.set_is_share(true);
    } else if (size == "omp") {
      threads > 0 ? domain.set_objects(threads) : domain.set_level(Domain::MACHINE);
    } else if (level_named(size)) {
      domain.set_objects(1);
    } else {
      const Result<std::uint64_t> count = parse_number(size, 1, max_cpu_number + 1);
      if (!count) return make_error("{} is not a level, omp, auto, a number or a list of masks", in_quotes(size));
      domain.set_objects(static_cast<std::uint32_t>(*count));
    }
    if (layout != "platform") return set_order(order, pinning);
    domain.set_level(Domain::THREAD);
    pinning.set_in_kernel_order(true);
    return {};
  }

  Result<void> read_processors(std::string_view text) {
    if (std::isdigit(static_cast<unsigned char>(text[0])) != 0) {
      const Result<std::vector<std::uint32_t>> cpus = parse_ranges(text, max_cpu_number);
      if (!cpus) return cpus.error();
      for (const std::uint32_t cpu : *cpus)
        *pinning.add_lists() = name_cpus(counts_cores ? NamedCpus::KERNEL_TO_CORES : NamedCpus::KERNEL, {cpu});
      return {};
    }
    pinning.mutable_bind_to()->set_level(Domain::CORE);
    pinning.mutable_bind_to()->set_objects(1);
    for (const std::string_view item : split(text, ":,")) {
      if (item.starts_with("map=")) {
        order = item.substr(item.find('=') + 1);
      } else if (is_one_of(item, {"all", "allsocks", "allsockets"})) {
        pinning.mutable_bind_to()->set_level(item == "all" ? Domain::THREAD : Domain::PACKAGE);
      } else if (item != "allcores") {
        return make_error("{} is not a list of CPUs, all, allcores, allsocks or map=ORDER", in_quotes(item));
      }
    }
    return set_order(order, pinning);
  }

  std::uint32_t threads = 0;
  bool counts_cores = false;
  std::string order;
  Pinning pinning;
};

}  // namespace

void read_flag_variables(Translation& translation) {
  const auto fill = [&](Word& word, std::initializer_list<const char*> names) {
    if (!word) word = value_of(translation, names);
  };
  fill(translation.job.timeout, {"MPIEXEC_TIMEOUT", "I_MPI_JOB_TIMEOUT", "I_MPI_MPIEXEC_TIMEOUT"});
  fill(translation.universe_size, {"MPIEXEC_UNIVERSE_SIZE"});
  fill(translation.networks, {"HYDRA_IFACE", "I_MPI_HYDRA_IFACE"});
  fill(translation.bind_to, {"HYDRA_BINDING"});
  fill(translation.map_by, {"HYDRA_MAPPING"});
  ProgramFlags& first = translation.programs[0];
  if (!first.hosts && !first.hostfile) {
    first.hostfile = value_of(translation, {"HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"});
    first.is_hydras = first.hostfile.has_value();
  }
  const Word per_host = value_of(translation, {"I_MPI_PERHOST"});
  if (first.per_node || !per_host) return;
  if (*per_host == "all") translation.threads_are_cpus = true;
  if (!per_host->starts_with("all")) first.per_node = per_host;
  first.starts_again = first.per_node.has_value();
}

Result<void> read_intel_pinning(const Translation& translation, std::uint32_t threads, protocol::Submit& placement) {
  const auto lower = [&](const char* name) { return lowercase(value_of(translation, {name}).value_or("")); };
  if (is_one_of(lower("I_MPI_PIN"), {"0", "no", "off", "disable"})) {
    placement.set_binding(static_cast<std::uint32_t>(Binding::none));
    return {};
  }
  const std::string order = lower("I_MPI_PIN_ORDER");
  Intel intel{threads, lower("I_MPI_PIN_CELL") == "core", order.empty() ? "bunch" : order};
  if (const std::string barred = lower("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST"); !barred.empty()) {
    const Result<std::vector<std::uint32_t>> cpus = parse_ranges(barred, max_cpu_number);
    if (!cpus) return cpus.error().context("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST");
    *intel.pinning.mutable_barred() = name_cpus(NamedCpus::KERNEL, *cpus);
  }
  const std::string domain = lower("I_MPI_PIN_DOMAIN");
  const std::string processors = lower("I_MPI_PIN_PROCESSOR_LIST");
  if (domain.empty() && !processors.empty()) {
    if (const Result<void> read = intel.read_processors(processors); !read)
      return read.error().context("I_MPI_PIN_PROCESSOR_LIST");
  } else if (!domain.empty() || !order.empty()) {
    if (const Result<void> read = intel.read_domain(domain.empty() ? "auto" : domain); !read)
      return read.error().context("I_MPI_PIN_DOMAIN");
  }
  if (intel.pinning.ByteSizeLong() > 0) placement.mutable_pinning()->MergeFrom(intel.pinning);
  const Domain& bound = intel.pinning.bind_to();
  if (bound.level() >= Domain::CORE && bound.objects() > 0) placement.set_cores_per_rank(bound.objects());
  return {};
}

}  // namespace mpid

#include "mpid/placement/pinning.hpp"

#include <algorithm>
#include <numeric>

namespace mpid {
namespace {

using protocol::Domain;

// Neighbouring threads of a Machine.
struct Run {
  bool overlaps(Run other) const { return first < other.end && other.first < end; }

  std::size_t first = 0;
  std::size_t end = 0;
};
using Runs = std::vector<Run>;

// All threads in a row, so that each object is a run of them.
class Machine {
 public:
  Machine(const std::vector<Core>& cores, bool in_kernel_order) {
    for (const Core& core : cores) {
      for (const std::uint32_t cpu : core.cpus) threads_.push_back({cpu, &core});
    }
    if (in_kernel_order) std::ranges::sort(threads_, {}, &Thread::cpu);
  }

  Run whole() const { return {0, threads_.size()}; }

  // Those that overlap `part`.
  Runs objects(Level level, Run part) const {
    while (part.first > 0 && shares_with_previous(part.first, level)) --part.first;
    Runs runs;
    for (std::size_t thread = part.first; thread < threads_.size(); ++thread) {
      const bool goes_on = !runs.empty() && shares_with_previous(thread, level);
      if (!goes_on && thread >= part.end) break;
      goes_on ? void(++runs.back().end) : runs.push_back({thread, thread + 1});
    }
    return runs;
  }

  // Objects that are too few for another domain stay unused.
  Runs domains(Level level, std::size_t objects_each, Run part) const {
    const Runs all = objects(level, part);
    const std::size_t each = std::min(objects_each, all.size());
    Runs runs;
    for (std::size_t first = 0; first + each <= all.size(); first += each)
      runs.push_back({all[first].first, all[first + each - 1].end});
    return runs;
  }

  std::size_t objects_in(const Domain& domain, std::uint32_t ranks) const {
    return std::max<std::size_t>(domain.is_share() ? objects(domain.level(), whole()).size() / ranks : domain.objects(),
                                 1);
  }

  CpuList cpus_of(Run run) const {
    CpuList cpus;
    for (std::size_t thread = run.first; thread < run.end; ++thread) cpus.push_back(threads_[thread].cpu);
    std::ranges::sort(cpus);
    return cpus;
  }

 private:
  struct Thread {
    std::uint32_t cpu;
    const Core* core;
  };

  bool shares_with_previous(std::size_t thread, Level level) const {
    const Core* own = threads_[thread].core;
    const Core* previous = threads_[thread - 1].core;
    if (level < Domain::CORE) return own->within[level] == previous->within[level];
    return level == Domain::CORE && own == previous;
  }

  std::vector<Thread> threads_;
};

// A domain that ranks are mapped to.
struct Locale {
  Run run;
  Runs bindings;  // which its ranks get in turn
  std::size_t room = 0;
  std::size_t ranks = 0;
};

struct Process {
  Run locale;
  Run binding;
};

// A domain that is smaller than what one rank is bound to says nothing, so the ranks then fill the machine in order.
std::vector<Locale> find_locales(const Machine& machine, const protocol::Pinning& pinning, std::uint32_t ranks) {
  const Level bind_level = pinning.bind_to().level();
  const std::size_t bound_objects = machine.objects_in(pinning.bind_to(), ranks);
  Runs runs = machine.domains(pinning.map_by().level(), machine.objects_in(pinning.map_by(), ranks), machine.whole());
  std::erase_if(runs, [&](Run run) {
    return pinning.per_domain() == 0 && machine.objects(bind_level, run).size() < bound_objects;
  });
  if (runs.empty()) runs = {machine.whole()};
  std::vector<Locale> locales;
  for (const Run run : runs) {
    Locale& locale = locales.emplace_back(Locale{run, machine.domains(bind_level, bound_objects, run)});
    locale.room = bind_level < Domain::CORE ? machine.objects(Domain::CORE, run).size() : locale.bindings.size();
  }
  return locales;
}

// A locale that is full is passed over until all are.
std::vector<Process> map_ranks(std::vector<Locale> locales, std::uint32_t per_domain, std::uint32_t ranks) {
  const std::size_t room = std::transform_reduce(locales.begin(), locales.end(), std::size_t{0}, std::plus{},
                                                 [](const Locale& locale) { return locale.room; });
  std::vector<Process> processes;
  for (std::size_t turn = 0; processes.size() < ranks; ++turn) {
    Locale& locale = locales[turn / std::max(per_domain, 1U) % locales.size()];
    if (per_domain == 0 && locale.ranks >= locale.room * (processes.size() / room + 1)) continue;
    processes.push_back({locale.run, locale.bindings[locale.ranks++ % locale.bindings.size()]});
  }
  return processes;
}

// Each object in turn numbers the next process whose locale it overlaps, or all of them.
std::vector<Process> number_ranks(const std::vector<Process>& mapped, const Runs& objects, bool fills) {
  std::vector<Process> numbered;
  std::vector<bool> has_number(mapped.size());
  std::vector<std::size_t> next(objects.size());
  while (numbered.size() < mapped.size()) {
    for (std::size_t object = 0; object < objects.size(); ++object) {
      for (std::size_t& process = next[object]; process < mapped.size(); ++process) {
        if (has_number[process] || !mapped[process].locale.overlaps(objects[object])) continue;
        has_number[process] = true;
        numbered.push_back(mapped[process]);
        if (!fills) break;
      }
    }
  }
  return numbered;
}

Result<void> add_logical(const Machine& machine, const protocol::NamedCpus::Group& group, Level level, CpuList& cpus) {
  const Runs packages = machine.objects(Domain::PACKAGE, machine.whole());
  if (group.package() >= packages.size())
    return make_error("there is no socket {}, as it has {}", group.package(), packages.size());
  const Run part = group.has_package() ? packages[group.package()] : machine.whole();
  const Runs objects = machine.objects(level, part);
  Runs chosen = group.numbers().empty() ? Runs{part} : Runs{};
  for (const std::uint32_t number : group.numbers()) {
    if (number >= objects.size()) {
      return make_error("there is no {} {}, as {} has {}", level == Domain::CORE ? "core" : "hardware thread", number,
                        group.has_package() ? "the socket" : "it", objects.size());
    }
    chosen.push_back(objects[number]);
  }
  for (const Run run : chosen) std::ranges::copy(machine.cpus_of(run), std::back_inserter(cpus));
  return {};
}

Result<void> add_by_kernel(const std::vector<Core>& cores, const protocol::NamedCpus::Group& group, bool whole_cores,
                           CpuList& cpus) {
  for (const std::uint32_t number : group.numbers()) {
    const auto core =
        std::ranges::find_if(cores, [&](const Core& each) { return std::ranges::count(each.cpus, number); });
    if (core == cores.end()) return make_error("CPU {} is not one that the job may use", number);
    whole_cores ? void(cpus.insert(cpus.end(), core->cpus.begin(), core->cpus.end())) : cpus.push_back(number);
  }
  return {};
}

}  // namespace

std::vector<CpuList> pin_ranks(const std::vector<Core>& cores, const protocol::Pinning& pinning, std::uint32_t ranks) {
  const Machine machine{cores, pinning.in_kernel_order()};
  std::vector<Process> processes = map_ranks(find_locales(machine, pinning, ranks), pinning.per_domain(), ranks);
  if (pinning.has_rank_by())
    processes = number_ranks(processes, machine.objects(pinning.rank_by(), machine.whole()), pinning.fills());
  std::vector<CpuList> cpus;
  cpus.reserve(ranks);
  for (const Process& process : processes) cpus.push_back(machine.cpus_of(process.binding));
  return cpus;
}

Result<CpuList> find_cpus(const std::vector<Core>& cores, const protocol::NamedCpus& named, bool threads_are_cpus) {
  using protocol::NamedCpus;
  const Machine machine{cores, /*in_kernel_order=*/false};
  CpuList cpus;
  for (const NamedCpus::Group& group : named.groups()) {
    const Result<void> added = named.numbering() == NamedCpus::LOGICAL
                                   ? add_logical(machine, group, threads_are_cpus ? Domain::THREAD : Domain::CORE, cpus)
                                   : add_by_kernel(cores, group, named.numbering() == NamedCpus::KERNEL_TO_CORES, cpus);
    if (!added) return added.error();
  }
  std::ranges::sort(cpus);
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  return cpus;
}

}  // namespace mpid

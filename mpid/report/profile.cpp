#include "mpid/report/profile.hpp"
#include "mpid/base/job_settings.hpp"

#include <algorithm>
#include <unordered_map>

#include "mpid/base/result.hpp"
#include "mpid/base/text.hpp"
#include "mpid/report/findings.hpp"

namespace mpid::report {
namespace {

double seconds(auto ns) { return static_cast<double>(ns) / 1e9; }

constexpr auto by_value = [](const auto& entry) { return entry.second; };

void add_time(Profile& profile, RankIndex rank, Site& site, double in_mpi, double waiting) {
  site.seconds += in_mpi;
  site.waiting += waiting;
  site.seconds_by_rank[rank] += in_mpi;
  for (Times* times : {&profile.total, &profile.ranks[rank].times}) {
    times->in_mpi += in_mpi;
    times->waiting += waiting;
  }
}

void add_program(Profile& profile, const Job& job, const Program& program) {
  const recording::Summary& summary = program.summary;
  const double run = seconds(program.ended_ns - summary.began_ns);
  profile.total.run += run;
  profile.longest_run = std::max(profile.longest_run, profile.ranks[program.rank].times.run += run);
  for (recording::SiteIndex index = 0; index < program.sites.size(); ++index) {
    const recording::Site& recorded = program.sites[index];
    if (recorded.calls == 0) continue;
    Site& site = profile.sites[program.site_of(index)];
    site.calls += recorded.calls;
    site.bytes += recorded.bytes;
    add_time(profile, program.rank, site, seconds(recorded.ns), seconds(recorded.waited_ns));
  }
  for (const recording::Wait& wait : program.waits) {
    if (const std::optional<RankIndex> partner = job.find(wait.partner))
      profile.sites[program.site_of(wait.site)].waiting_for[*partner] += seconds(wait.ns);
  }
  if (!summary.is_in_call) return;
  // The rank was ended in this call.
  Site& site = profile.sites[program.site_of(summary.open_site)];
  const double open = seconds(program.ended_ns - summary.latest_ns);
  ++site.calls;
  add_time(profile, program.rank, site, open, open);
  if (const std::optional<RankIndex> partner = job.find(summary.open_partner)) site.waiting_for[*partner] += open;
}

struct Arrival {
  RankIndex rank;
  SiteIndex site;
  std::uint32_t members;
  std::int64_t at_ns;
  std::int64_t took_ns;
};

// What the samples of one site show.
struct Delays {
  std::uint64_t arrivals = 0;
  std::map<RankIndex, double> caused_by;
};

void add_sample(Profile& profile, const std::vector<Arrival>& arrivals, std::vector<Delays>& delays) {
  if (arrivals.size() != arrivals[0].members || arrivals.size() < 2) return;
  const Arrival& last = *std::ranges::max_element(arrivals, {}, &Arrival::at_ns);
  std::map<SiteIndex, bool> counted;
  for (const Arrival& arrival : arrivals) {
    Site& site = profile.sites[arrival.site];
    if (!std::exchange(counted[arrival.site], true)) {
      ++site.samples;
      ++site.last_arrivals[last.rank];
    }
    ++delays[arrival.site].arrivals;
    delays[arrival.site].caused_by[last.rank] += seconds(std::min(last.at_ns - arrival.at_ns, arrival.took_ns));
  }
}

// The samples divide a collective's waiting among the ranks that came last. If they explain little of it, they have
// missed a few long delays, and the rank that has spent least time there is the one that was awaited.
void blame(Site& site, const Delays& delays) {
  double sampled = 0;
  for (const auto& [rank, delay] : delays.caused_by) sampled += delay;
  const double explained = sampled * static_cast<double>(site.calls) / static_cast<double>(delays.arrivals);
  const auto [quickest, least] = *std::ranges::min_element(site.seconds_by_rank, {}, by_value);
  const double beyond_least = site.seconds - (least * static_cast<double>(site.seconds_by_rank.size()));
  if (explained < std::min(site.waiting, beyond_least) / 4) {
    site.waiting_for[quickest] += std::min(site.waiting, beyond_least);
    return;
  }
  for (const auto& [rank, delay] : delays.caused_by) {
    if (delay > 0) site.waiting_for[rank] += std::min(site.waiting, explained) * delay / sampled;
  }
}

void add_collectives(Profile& profile, const Job& job) {
  std::unordered_map<std::uint64_t, std::vector<Arrival>> calls;
  for (const Program& program : job.programs) {
    for (const recording::Arrival& each : program.arrivals) {
      if (each.call == 0) continue;
      calls[each.call].push_back(
          {program.rank, program.site_of(each.site), each.members, program.on_lead_clock(each.at_ns), each.took_ns});
    }
  }
  std::vector<Delays> delays(profile.sites.size());
  for (const auto& [call, arrivals] : calls) add_sample(profile, arrivals, delays);
  for (SiteIndex index = 0; index < delays.size(); ++index) {
    if (delays[index].arrivals > 0 && profile.sites[index].calls > 0) blame(profile.sites[index], delays[index]);
  }
}

std::vector<Flow> list_flows(const Job& job) {
  std::map<std::pair<RankIndex, RankIndex>, Flow> by_pair;
  for (const Program& program : job.programs) {
    for (const recording::Traffic& traffic : program.traffic) {
      const std::optional<RankIndex> to = job.find(traffic.partner);
      if (!to || traffic.transport >= transport_names.size()) continue;
      Flow& flow = by_pair[{program.rank, *to}];
      flow = {program.rank, *to, std::string{transport_names[traffic.transport]}, flow.messages + traffic.messages,
              flow.bytes + traffic.bytes};
    }
  }
  std::vector<Flow> flows;
  flows.reserve(by_pair.size());
  for (auto& [pair, flow] : by_pair) flows.push_back(std::move(flow));
  std::ranges::stable_sort(flows, std::greater{}, &Flow::bytes);
  return flows;
}

// From the smallest class that has a call to the largest.
std::vector<SizeClass> list_sizes(const Job& job) {
  std::vector<SizeClass> sizes;
  for (std::size_t width = 0; width < recording::Summary{}.sizes.size(); ++width) {
    SizeClass size{.least_bytes = (std::uint64_t{1} << width) / 2};
    for (const Program& program : job.programs) size.calls += program.summary.sizes[width];
    if (size.calls > 0 || !sizes.empty()) sizes.push_back(size);
  }
  while (!sizes.empty() && sizes.back().calls == 0) sizes.pop_back();
  return sizes;
}

std::vector<std::string> list_caveats(const protocol::ReportOrder& order, const Job& job) {
  std::vector<std::string> caveats;
  if (!order.failure().empty())
    caveats.push_back("the job did not succeed: " + printable(order.failure().substr(0, order.failure().find('\n'))));
  if (const auto present = std::ranges::count(job.ranks, 0U, &RankName::world); present < order.ranks()) {
    caveats.push_back(
        fmt::format("{} of the {} ranks are missing: they have not called MPI_Init, or their node was lost",
                    order.ranks() - present, order.ranks()));
  }
  return caveats;
}

}  // namespace

std::optional<std::pair<RankIndex, double>> Site::most_awaited() const {
  if (waiting_for.empty()) return std::nullopt;
  return *std::ranges::max_element(waiting_for, {}, by_value);
}

std::pair<RankIndex, double> Site::slowest() const { return *std::ranges::max_element(seconds_by_rank, {}, by_value); }

double Site::imbalance() const {
  return seconds > 0 ? slowest().second * static_cast<double>(seconds_by_rank.size()) / seconds : 1;
}

const Rank& Profile::busiest() const {
  return *std::ranges::max_element(ranks, {}, [](const Rank& rank) { return rank.times.outside(); });
}

double Profile::imbalance() const {
  return total.outside() > 0 ? busiest().times.outside() * static_cast<double>(ranks.size()) / total.outside() : 1;
}

Profile make_profile(const protocol::ReportOrder& order, const Job& job) {
  Profile profile{.job = printable(order.job()),
                  .command = printable(order.command()),
                  .caveats = list_caveats(order, job),
                  .sizes = list_sizes(job),
                  .flows = list_flows(job)};
  for (const RankName& name : job.ranks) profile.ranks.push_back({name});
  for (const SiteName& name : job.sites) profile.sites.push_back({name});
  for (const Program& program : job.programs) add_program(profile, job, program);
  // The calls of several threads overlap.
  for (Rank& rank : profile.ranks) {
    profile.total.run += std::max(rank.times.in_mpi - rank.times.run, 0.0);
    rank.times.run = std::max(rank.times.run, rank.times.in_mpi);
  }
  add_collectives(profile, job);
  std::erase_if(profile.sites, [](const Site& site) { return site.calls == 0; });
  std::ranges::stable_sort(profile.sites, std::greater{}, &Site::seconds);
  profile.findings = find_what_matters(profile);
  return profile;
}

}  // namespace mpid::report

#include "mpid/report/findings.hpp"

#include <algorithm>

#include "mpid/report/wording.hpp"

namespace mpid::report {
namespace {

constexpr std::size_t shown_findings = 3;
constexpr double least_share = 0.01;  // of the run, for a finding to come before the plain total
constexpr std::uint64_t short_bytes = 256;
constexpr std::uint64_t many_calls = 10'000;

struct Finding {
  double share;  // of the run, that mending it could save
  std::string text;
};

std::string describe_waiting(const Profile& profile, const Site& site) {
  const std::optional<std::pair<RankIndex, double>> awaited = site.most_awaited();
  if (!awaited || awaited->second < site.waiting / 2) {
    return fmt::format("ranks wait in {} for {} of the run{}", site.name.text() + ',',
                       percent(profile.share(site.waiting)), awaited ? ", and no one rank causes most of that" : "");
  }
  const Rank& late = profile.ranks[awaited->first];
  const double others_run = profile.total.run - late.times.run;
  const std::string loss = percent(others_run > 0 ? std::min(awaited->second / others_run, 1.0) : 0);
  const auto arrivals = site.last_arrivals.find(awaited->first);
  if (arrivals == site.last_arrivals.end())
    return fmt::format("{} is waited for in {}; the others lose {} of the run there", late.name.text(),
                       site.name.text(), loss);
  return fmt::format("{} arrives last at {}, in {} of calls; the others lose {} of the run there", late.name.text(),
                     site.name.text(),
                     percent(static_cast<double>(arrivals->second) / static_cast<double>(site.samples)), loss);
}

std::string describe_work(const Profile& profile, const Site& site) {
  const std::uint64_t mean_bytes = site.bytes / site.calls;
  const bool is_chatty =
      site.bytes > 0 && mean_bytes <= short_bytes && site.calls / site.seconds_by_rank.size() >= many_calls;
  return fmt::format("{}, takes {} of the run, in {}{}{}", site.name.text(), percent(profile.share(site.seconds)),
                     counted(site.calls, "call"),
                     site.bytes > 0 ? fmt::format(" of {} on average", format_rounded_size(mean_bytes)) : "",
                     is_chatty ? "; fewer and larger ones would cost less" : "");
}

Finding find_imbalance(const Profile& profile) {
  const Rank& busiest = profile.busiest();
  const double excess = (busiest.times.outside() * static_cast<double>(profile.ranks.size())) - profile.total.outside();
  const double share = profile.share(excess);
  return {share,
          fmt::format(
              "{} works {:.2f} times as long outside MPI as the mean rank; an even load would save up to {} of the run",
              busiest.name.text(), profile.imbalance(), percent(share))};
}

}  // namespace

std::vector<std::string> find_what_matters(const Profile& profile) {
  if (profile.ranks.empty()) return {};
  std::vector<Finding> findings;
  findings.reserve(profile.sites.size() + 2);
  for (const Site& site : profile.sites) {
    const bool waits = site.waiting > site.seconds / 2;
    findings.push_back(
        {profile.share(site.seconds), waits ? describe_waiting(profile, site) : describe_work(profile, site)});
  }
  // It is the cause of what the sites show, so it comes after a site that shows all of it.
  if (Finding imbalance = find_imbalance(profile); imbalance.share >= least_share)
    findings.push_back({imbalance.share * 0.9, imbalance.text});
  findings.push_back({least_share, fmt::format("in all, MPI takes {} of the run, and waiting {}",
                                               percent(profile.share(profile.total.in_mpi)),
                                               percent(profile.share(profile.total.waiting)))});
  std::ranges::stable_sort(findings, std::greater{}, &Finding::share);
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < std::min(findings.size(), shown_findings); ++index)
    texts.push_back(findings[index].text);
  return texts;
}

}  // namespace mpid::report

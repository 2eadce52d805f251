// The profile as text, for a terminal or a job's log.
#include <algorithm>

#include "mpid/report/formats.hpp"
#include "mpid/report/wording.hpp"

namespace mpid::report {
namespace {

constexpr std::size_t max_sites = 15;
constexpr std::size_t max_flows = 5;

template <class T>
std::span<const T> first_of(const std::vector<T>& all, std::size_t most) {
  return std::span{all}.first(std::min(all.size(), most));
}

std::string list_sites(const Profile& profile) {
  constexpr const char* row = "\n{:>9} {:>6} {:>8} {:>9} {:>10} {:>10}  {:<12} {}";
  std::string text = fmt::format(row, "TIME", "OF RUN", "WAITING", "MAX/MEAN", "CALLS", "BYTES", "MOSTLY FOR", "CALL");
  for (const Site& site : first_of(profile.sites, max_sites)) {
    const std::optional<std::pair<RankIndex, double>> awaited = site.most_awaited();
    text += fmt::format(row, duration(site.seconds), percent(profile.share(site.seconds)),
                        percent(site.seconds > 0 ? site.waiting / site.seconds : 0),
                        fmt::format("{:.2f}", site.imbalance()), site.calls, format_rounded_size(site.bytes),
                        awaited ? profile.ranks[awaited->first].name.text() : "-", site.name.text());
  }
  if (profile.sites.size() > max_sites)
    text += fmt::format("\nand {}", counted(profile.sites.size() - max_sites, "shorter site"));
  return text;
}

std::string list_sizes(const Profile& profile) {
  constexpr std::uint64_t longest_bar = 40;
  std::string text = fmt::format("\n{:>10} {:>10}", "SIZE FROM", "CALLS");
  const std::uint64_t most = std::ranges::max_element(profile.sizes, {}, &SizeClass::calls)->calls;
  for (const auto& [least_bytes, calls] : profile.sizes) {
    if (calls > 0)
      text += fmt::format("\n{:>10} {:>10}  {}", format_size(least_bytes), calls,
                          std::string(((calls * longest_bar) + most - 1) / most, '#'));
  }
  return text;
}

std::string list_flows(const Profile& profile) {
  constexpr const char* row = "\n{:>10} {:>10}  {:<9} {}";
  std::string text = fmt::format(row, "BYTES", "MESSAGES", "TRANSPORT", "BUSIEST PAIRS");
  for (const Flow& flow : first_of(profile.flows, max_flows)) {
    text +=
        fmt::format(row, format_rounded_size(flow.bytes), flow.messages, flow.transport,
                    fmt::format("{} to {}", profile.ranks[flow.from].name.text(), profile.ranks[flow.to].name.text()));
  }
  return text;
}

}  // namespace

std::string profile_as_table(const Profile& profile) {
  std::string text = fmt::format("profile of {} for {}: {} in MPI, {} waiting", counted(profile.ranks.size(), "rank"),
                                 duration(profile.longest_run), percent(profile.share(profile.total.in_mpi)),
                                 percent(profile.share(profile.total.waiting)));
  for (std::size_t index = 0; index < profile.findings.size(); ++index)
    text += fmt::format("\n  {}. {}", index + 1, profile.findings[index]);
  for (const std::string& caveat : profile.caveats) text += "\n  note: " + caveat;
  if (profile.ranks.empty()) return text;
  text += fmt::format("\n\nOutside MPI, {} works longest: {}, which is {:.2f} times the mean.\n",
                      profile.busiest().name.text(), duration(profile.busiest().times.outside()), profile.imbalance());
  text += list_sites(profile);
  if (!profile.sizes.empty()) text += '\n' + list_sizes(profile);
  if (!profile.flows.empty()) text += '\n' + list_flows(profile);
  return text;
}

}  // namespace mpid::report

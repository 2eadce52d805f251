// The profile as one page, which has no script and loads nothing.
#include <algorithm>

#include "mpid/report/formats.hpp"
#include "mpid/report/plots.hpp"
#include "mpid/report/wording.hpp"

namespace mpid::report {
namespace {

constexpr std::size_t open_sites = 12;
constexpr std::size_t max_sites = 500;

constexpr const char* head = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2733; background: #fff; max-width: 1040px; margin: 1.5em auto; padding: 0 1em }
h1 { font-size: 1.4em; margin: 0 } h1, li, td:first-child { overflow-wrap: anywhere }
h2 { font-size: 1.1em; margin: 1.4em 0 .3em } p { margin: .3em 0 } small, th, .note { color: #5a6775 }
ol { background: #f2f5f9; border-radius: 6px; padding: .7em 1em .7em 2.4em; font-size: 1.05em }
table { border-collapse: collapse; width: 100%; table-layout: fixed; font-variant-numeric: tabular-nums }
th, td { text-align: right; padding: .2em .4em; border-bottom: 1px solid #e3e8ee; font-size: .92em }
th:first-child { width: 34% } th:first-child, td:first-child, .bar { text-align: left } th.bar { width: 13% }
i { display: inline-block; height: .8em; width: .8em } summary { cursor: pointer; padding: .3em }
svg { width: 100%; font-size: 12px } text { fill: #5a6775 } path { stroke: #d5dce4 }
.pair { display: flex; flex-wrap: wrap; gap: 0 3em } .pair > div { flex: 1 1 340px } .pair svg { max-height: 380px }
.outside, .shm { fill: #3f7cb8; background: #3f7cb8 } .working, .verbs, .ofi { fill: #3d9970; background: #3d9970 }
.waiting, .tcp { fill: #e08a2c; background: #e08a2c } .busiest { fill: #1d2733 } .empty { fill: #f2f5f9 }
</style>
)";

std::string key(std::string_view kind, const std::string& words) {
  return fmt::format(R"(<i class="{}"></i> {} &ensp;)", kind, escaped(words));
}

std::string describe_awaited(const Profile& profile, const Site& site) {
  const std::optional<std::pair<RankIndex, double>> awaited = site.most_awaited();
  if (!awaited || site.waiting == 0) return {};
  return fmt::format("{} <small>{}</small>", profile.ranks[awaited->first].name.text(),
                     percent(std::min(awaited->second / site.waiting, 1.0)));
}

std::string list_sites(const Profile& profile, std::size_t first, std::size_t end) {
  std::string text =
      R"(<table><tr><th>Call<th class="bar">Of the run<th>Time<th>Waiting<th style="width:12%">Most for<th>Max/mean<th>Calls<th>Bytes)";
  const double longest = std::max(profile.sites[0].seconds, 1e-9);
  for (const Site& site : std::span{profile.sites}.subspan(first, std::min(end, profile.sites.size()) - first)) {
    text += fmt::format(R"(
<tr><td>{} <small>{}</small><td class="bar"><i class="working" style="width:{:.1f}%"></i><i class="waiting" style="width:{:.1f}%"></i> {})"
                        R"(<td>{}<td>{}<td>{}<td title="{}">{:.2f}<td>{}<td>{})",
                        escaped(site.name.function), escaped(site.name.place),
                        60 * (site.seconds - site.waiting) / longest, 60 * site.waiting / longest,
                        percent(profile.share(site.seconds)), duration(site.seconds), duration(site.waiting),
                        describe_awaited(profile, site), profile.ranks[site.slowest().first].name.text(),
                        site.imbalance(), site.calls, format_rounded_size(site.bytes));
  }
  return text + "</table>";
}

std::string show_ranks(const Profile& profile) {
  const Times& total = profile.total;
  return fmt::format(
      "<h2>Ranks</h2><p>{}{}{}<span class=\"note\">Outside MPI, {} works longest: {:.2f} times the "
      "mean.</span></p>{}\n",
      key("outside", "outside MPI " + percent(profile.share(total.outside()))),
      key("working", "working in MPI " + percent(profile.share(total.in_mpi - total.waiting))),
      key("waiting", "waiting " + percent(profile.share(total.waiting))), profile.busiest().name.text(),
      profile.imbalance(), plot_ranks(profile));
}

std::string show_sites(const Profile& profile) {
  const std::string text =
      "<h2>Call sites <small>summed over the ranks</small></h2>" + list_sites(profile, 0, open_sites);
  if (profile.sites.size() <= open_sites) return text + '\n';
  return fmt::format("{}<details><summary>{}</summary>{}</details>\n", text,
                     counted(std::min(profile.sites.size(), max_sites) - open_sites, "shorter site"),
                     list_sites(profile, open_sites, max_sites));
}

std::string show_traffic(const Profile& profile) {
  std::map<std::string, std::uint64_t> bytes_by_transport;
  for (const Flow& flow : profile.flows) bytes_by_transport[flow.transport] += flow.bytes;
  std::string keys;
  for (const auto& [transport, bytes] : bytes_by_transport)
    keys += key(transport, fmt::format("{} {}", transport, format_rounded_size(bytes)));
  return fmt::format("<div><h2>Who talks to whom <small>without collectives</small></h2>{}<p>{}</p></div>\n",
                     plot_traffic(profile), keys);
}

}  // namespace

std::string profile_as_page(const Profile& profile) {
  std::string page = fmt::format(
      "{0}<title>Profile of {1}</title>\n<h1>Profile of {1}</h1><p class=\"note\">Job {2}: {3} for {4}</p>\n", head,
      escaped(profile.command), escaped(profile.job), counted(profile.ranks.size(), "rank"),
      duration(profile.longest_run));
  if (!profile.findings.empty()) page += "<ol>";
  for (const std::string& finding : profile.findings) page += fmt::format("<li>{}</li>\n", escaped(finding));
  if (!profile.findings.empty()) page += "</ol>";
  for (const std::string& caveat : profile.caveats) page += fmt::format("<p><b>Note:</b> {}</p>\n", escaped(caveat));
  if (!profile.ranks.empty()) page += show_ranks(profile);
  if (!profile.sites.empty()) page += show_sites(profile);
  page += R"(<div class="pair">)";
  if (!profile.sizes.empty()) page += fmt::format("<div><h2>Sizes</h2>{}</div>\n", plot_sizes(profile));
  if (!profile.flows.empty()) page += show_traffic(profile);
  return page + "</div></html>\n";
}

}  // namespace mpid::report

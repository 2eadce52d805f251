// The summary of --check: the handles that were left at MPI_Finalize.
#include <algorithm>

#include "mpid/report/formats.hpp"
#include "mpid/report/wording.hpp"

namespace mpid::report {

std::string describe_unfreed(const Job& job) {
  constexpr std::size_t max_lines = 20;
  struct Leak {
    SiteIndex site = 0;
    std::uint64_t handles = 0;
    std::vector<std::uint32_t> ranks;
  };
  std::vector<Leak> leaks(job.sites.size());
  std::uint64_t total = 0;
  for (const Program& program : job.programs) {
    for (recording::SiteIndex index = 0; index < program.sites.size(); ++index) {
      const std::uint32_t handles = program.sites[index].unfreed_handles;
      if (handles == 0) continue;
      Leak& leak = leaks[program.site_of(index)];
      leak.site = program.site_of(index);
      leak.handles += handles;
      leak.ranks.push_back(job.ranks[program.rank].rank);
      total += handles;
    }
  }
  if (total == 0) return {};
  std::erase_if(leaks, [](const Leak& leak) { return leak.handles == 0; });
  std::ranges::stable_sort(leaks, std::greater{}, &Leak::handles);
  std::string text = fmt::format("check: {} never freed", counted(total, "handle") + (total == 1 ? " was" : " were"));
  for (auto& [site, handles, ranks] : std::span{leaks}.first(std::min(leaks.size(), max_lines))) {
    std::ranges::sort(ranks);
    ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
    text += fmt::format("\n  {} of {} at rank{} {}, called from {}", handles, job.sites[site].function,
                        ranks.size() == 1 ? "" : "s", format_ranges(ranks), job.sites[site].place);
  }
  if (leaks.size() > max_lines)
    text += fmt::format("\n  and those of {}", counted(leaks.size() - max_lines, "more place"));
  return text;
}

}  // namespace mpid::report

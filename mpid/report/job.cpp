#include "mpid/report/job.hpp"

#include <algorithm>
#include <cstring>

#include "mpid/base/result.hpp"
#include "mpid/base/text.hpp"

namespace mpid::report {
namespace {

template <class Row>
std::vector<Row> rows_in(const std::string& bytes) {
  std::vector<Row> rows(bytes.size() / sizeof(Row));
  bytes.copy(reinterpret_cast<char*>(rows.data()), rows.size() * sizeof(Row));
  return rows;
}

Program read_program(const protocol::RankRecording& recorded) {
  Program program{.sites = rows_in<recording::Site>(recorded.sites()),
                  .waits = rows_in<recording::Wait>(recorded.waits()),
                  .traffic = rows_in<recording::Traffic>(recorded.traffic()),
                  .arrivals = rows_in<recording::Arrival>(recorded.arrivals()),
                  .events = rows_in<recording::Event>(recorded.events()),
                  .clock = {recorded.clock().begin(), recorded.clock().end()}};
  recorded.summary().copy(reinterpret_cast<char*>(&program.summary), sizeof program.summary);
  const recording::Summary& summary = program.summary;
  program.ended_ns = summary.is_finalized && !summary.is_in_call ? summary.latest_ns
                                                                 : std::max(summary.latest_ns, recorded.exited_ns());
  return program;
}

}  // namespace

std::string RankName::text() const {
  return world == 0 ? fmt::format("rank {}", rank) : fmt::format("rank {} of spawned world {}", rank, world);
}

// With a line, the function around it says little more.
std::string SiteName::text() const {
  const std::size_t open = place.rfind('(');
  const bool has_line = open != std::string::npos && place.ends_with(')') && place.find(':', open) != std::string::npos;
  if (place.empty()) return function;
  return fmt::format("{}, {}", function, has_line ? place.substr(open + 1, place.size() - open - 2) : place);
}

// Between two readings the clocks drift apart evenly.
std::int64_t Program::on_lead_clock(std::int64_t ns) const {
  if (clock.empty()) return ns;
  const protocol::ClockReading& first = clock.front();
  const protocol::ClockReading& last = clock.back();
  const std::int64_t span_ns = last.node_ns() - first.node_ns();
  const double drift =
      span_ns > 0 ? static_cast<double>(last.lead_ns() - first.lead_ns() - span_ns) / static_cast<double>(span_ns) : 0;
  const std::int64_t since_ns = ns - first.node_ns();
  return first.lead_ns() + since_ns + static_cast<std::int64_t>(drift * static_cast<double>(since_ns));
}

Job::Job(const protocol::ReportOrder& order) {
  std::multimap<std::pair<std::uint32_t, std::uint32_t>, const protocol::RankRecording*> by_rank;
  for (const protocol::RankRecording& recorded : order.recordings()) {
    if (recorded.site_names_size() > 0) by_rank.emplace(std::pair{recorded.world(), recorded.rank()}, &recorded);
  }
  std::map<SiteName, SiteIndex> site_indices;
  for (const auto& [key, recorded] : by_rank) {
    if (ranks.empty() || key != std::pair{ranks.back().world, ranks.back().rank})
      ranks.push_back({key.first, key.second, printable(recorded->node())});
    Program& program = programs.emplace_back(read_program(*recorded));
    program.rank = rank_indices_[{recorded->world_id(), recorded->rank()}] = ranks.size() - 1;
    for (const protocol::RankRecording::Site& site : recorded->site_names()) {
      const auto [entry, is_new] =
          site_indices.try_emplace({printable(site.function()), printable(site.place())}, sites.size());
      if (is_new) sites.push_back(entry->first);
      program.site_indices.push_back(entry->second);
    }
  }
}

std::optional<RankIndex> Job::find(const recording::Process& process) const {
  const auto found = rank_indices_.find({process.world, process.rank});
  return found == rank_indices_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace mpid::report
